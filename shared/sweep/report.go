package sweep

import (
	"context"
	"errors"
	"log/slog"

	"postern/shared/alert"
	"postern/shared/platform/telemetry"
)

// survey counts the unfinished events, in all and for each destination. With an error it returns what it has found.
// hasCounts is false if the counts say too little to be reported.
func (s *Sweeper) survey(ctx context.Context) (findings alert.Findings, hasCounts bool, err error) {
	census := newCensus(s.Config)
	countCtx, cancel := context.WithTimeout(ctx, CountBudget)
	defer cancel()
	counts, countErr := s.Records.CountAndVisit(countCtx, census.add)
	// A backlog too large to count in time still gives a lower bound.
	if errors.Is(countErr, context.DeadlineExceeded) && counts.Waiting+counts.Dead+counts.Conflicts > 0 {
		countErr = nil
	}

	censusCtx, cancel := context.WithTimeout(ctx, CensusBudget)
	defer cancel()
	destinations, censusErr := census.destinations(censusCtx, s.Records)
	for i := range destinations {
		destinations[i].IsEstimate = destinations[i].IsEstimate || counts.IsPartial
	}
	return alert.Findings{Counts: counts, Destinations: destinations}, countErr == nil, errors.Join(countErr, censusErr)
}

// tell sends the notices that the findings call for, if the stack has `alerts`.
func (s *Sweeper) tell(ctx context.Context, findings alert.Findings) error {
	if s.Alerter == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, AlertBudget)
	defer cancel()
	return s.Alerter.Tell(ctx, findings)
}

// logFindings writes a line with the metrics of each destination, and then the run's line, which has the given fields.
func (s *Sweeper) logFindings(ctx context.Context, findings alert.Findings, fields []slog.Attr) {
	failing := 0
	for _, d := range findings.Destinations {
		if d.IsFailing(s.Now()) {
			failing++
		}
		s.logDestination(ctx, d)
	}
	counts := findings.Counts
	if counts.IsPartial {
		fields = append(fields, slog.Bool("partial", true))
	}
	gauges := []telemetry.Measure{
		telemetry.Gauge("Waiting", counts.Waiting), telemetry.Gauge("Dead", counts.Dead),
		telemetry.Gauge("OpenConflicts", counts.Conflicts), telemetry.Seconds("OldestWaiting", counts.Age(s.Now())),
	}
	// A zero would end the alarm, so it needs every destination's state.
	if failing > 0 || len(findings.Destinations) == len(s.Config.Destinations) {
		gauges = append(gauges, telemetry.Gauge("FailingDestinations", failing))
	}
	s.Log.Write(ctx, slog.LevelInfo, "sweep", fields, gauges...)
}

func (s *Sweeper) logDestination(ctx context.Context, d alert.Destination) {
	fields := []slog.Attr{slog.String("destination", d.Name)}
	level := slog.LevelInfo
	failing := 0
	if d.IsFailing(s.Now()) {
		fields = append(fields, slog.String("reason", d.State.Trouble.Reason))
		level = slog.LevelWarn
		failing = 1
	}
	s.Log.Write(ctx, level, "destination", fields,
		telemetry.Gauge("Backlog", d.Waiting, "destination"), telemetry.Gauge("Failing", failing, "destination"))
}
