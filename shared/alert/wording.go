package alert

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"postern/shared/alert/symptom"
	"postern/shared/platform/text"
)

// Test is the notice that `postern alerts test` sends. With resolved it ends the incident that an earlier test began.
func (s Stack) Test(resolved bool, now time.Time) Outgoing {
	n := notice{Type: test, Resolved: resolved, Text: "This is a test of Postern's alerts. There is nothing to do."}
	if resolved {
		n.Text = "The test of Postern's alerts is over. There is nothing to do."
	}
	return s.finish(n, "test", now)
}

func (s Stack) failing(d Destination) notice {
	n := notice{Type: destinationFailing, Destination: d.Name, Waiting: &d.Waiting}
	n.Reason = cmp.Or(d.State.Trouble.Reason, "its breaker is tripped")
	n.Secret = d.State.Trouble.MissingSecret
	if n.Secret != "" {
		n.Type = secretMissing
		n.Text = fmt.Sprintf("Destination %s lacks the secret %s, with %s. Run %s.",
			d.Name, n.Secret, d.waitingEvents(), s.command("secret set "+n.Secret))
		return n
	}
	n.Text = fmt.Sprintf("Destination %s is failing (%s), with %s. Run %s, and fix the service; Postern keeps retrying.",
		d.Name, inert(n.Reason), d.waitingEvents(), s.command("status"))
	return n
}

func (s Stack) recovered(d Destination) notice {
	return notice{
		Type: destinationRecovered, Resolved: true, Destination: d.Name, Waiting: &d.Waiting,
		Text: fmt.Sprintf("Destination %s has recovered, with %s. Run %s to see whether any event died.",
			d.Name, d.waitingEvents(), s.command("dlq list --destination "+d.Name)),
	}
}

// removed ends the incident of a destination that will never be tried again.
func (s Stack) removed(destination string) notice {
	return notice{
		Type: destinationRecovered, Resolved: true, Destination: destination, Reason: "removed from the configuration",
		Text: fmt.Sprintf("Destination %s was removed from the configuration, so it fails no more. Run %s to find its events.",
			destination, s.command("dlq list")),
	}
}

func (s Stack) conflicts(source string, count int) notice {
	return notice{
		Type: conflictsOpen, Source: source, Conflicts: count,
		Text: fmt.Sprintf("Source %s has %s: authentic requests that contradict a recorded event, and are not delivered. Run %s, and replay or discard each.",
			source, text.Plural(count, "open conflict"), s.command("events list --state conflict --source "+source)),
	}
}

// deaths words a run of deaths. dead is the number of the source's dead events.
func (s Stack) deaths(source string, seen symptom.Symptom, dead int) notice {
	where := ""
	if seen.Destination != "" {
		where = " at destination " + seen.Destination
	}
	return notice{
		Type: eventsDead, Source: source, Destination: seen.Destination, Reason: seen.Reason, Dead: dead,
		Text: fmt.Sprintf("Events of source %s have died%s (%s), and the source now has %s. Run %s, fix the cause, and redrive.",
			source, where, inert(seen.Reason), text.Plural(dead, "dead event"), s.command("dlq list --source "+source)),
	}
}

// givenUp words a run of deliveries that were given up while their events wait for other destinations.
func (s Stack) givenUp(source string, seen symptom.Symptom) notice {
	return notice{
		Type: eventsDead, Source: source, Destination: seen.Destination, Reason: seen.Reason,
		Text: fmt.Sprintf("Events of source %s have failed for good at %s (%s), and will be dead once their other destinations are done. "+
			"Run %s, fix the cause, and then redrive.", source, cmp.Or(seen.Destination, "a destination"), inert(seen.Reason),
			s.command("events list --state pending --source "+source)),
	}
}

// ofSymptom words a refusal or a missing secret.
func (s Stack) ofSymptom(source string, seen symptom.Symptom) notice {
	n := notice{Source: source, Reason: seen.Reason, Secret: seen.Secret}
	switch seen.Kind {
	case symptom.Refusal:
		n.Type = sourceRefusing
		n.Text = fmt.Sprintf("Source %s is refusing requests (%s), and does not store them. If they are the provider's, save one and run %s.",
			source, seen.Reason, s.command("verify "+source+" FILE"))
	case symptom.MissingSecret:
		n.Type = secretMissing
		n.Text = fmt.Sprintf("Source %s lacks the secret %s, so its events do not get through. Run %s.",
			source, seen.Secret, s.command("secret set "+seen.Secret))
	}
	return n
}

// command is a command line that acts on the stack from any folder.
func (s Stack) command(words string) string {
	if s.IsLocal {
		return "`postern " + words + " --local`"
	}
	return "`postern " + words + " --stack " + s.Name + "`"
}

func (d Destination) waitingEvents() string {
	waiting := text.Plural(d.Waiting, "event") + " waiting"
	if d.IsEstimate {
		return "about " + waiting
	}
	return waiting
}

// chatMarkup replaces the characters with which a chat service makes a mention, a link or code.
var chatMarkup = strings.NewReplacer("<", "‹", ">", "›", "@", "＠", "`", "'", "[", "(", "]", ")", "://", "：//")

// inert keeps a reason plain text in a chat message, since a handler's error may quote a sender.
func inert(reason string) string { return chatMarkup.Replace(text.OneLine(reason)) }
