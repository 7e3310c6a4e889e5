package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/smithy-go"
)

var errNoTerminal = errors.New("your AWS profile has mfa_serial, and there is no terminal to ask for the code on; " +
	"run this in a terminal, or use temporary credentials in the environment in place of the profile")

// mfaPrompt asks for the code of a profile that has mfa_serial.
// The SDK's prompt would write to standard output, among the command's data.
type mfaPrompt struct {
	app *app
	// needed means that the SDK has asked for a code.
	needed atomic.Bool
}

func (p *mfaPrompt) configure(o *stscreds.AssumeRoleOptions) {
	if o.SerialNumber == nil {
		return
	}
	device := *o.SerialNumber
	o.TokenProvider = func() (string, error) { return p.ask(device) }
	// With the SDK's default session of 15 minutes, an open console would soon ask again. Every role allows an hour.
	o.Duration = cmp.Or(o.Duration, time.Hour)
}

func (p *mfaPrompt) ask(device string) (string, error) {
	p.needed.Store(true)
	keyboard, err := p.keyboard()
	if err != nil {
		return "", err
	}
	defer keyboard.Close()
	fmt.Fprintf(p.app.log, "MFA code for %s: ", oneLine(device))
	var code string
	if _, err := fmt.Fscanln(keyboard, &code); err != nil {
		return "", fmt.Errorf("type the six digits with no space: %w", err)
	}
	return code, nil
}

// keyboard finds the terminal also when standard input is a pipe, as for `secret set`.
func (p *mfaPrompt) keyboard() (io.ReadCloser, error) {
	if _, ok := terminal(p.app.in); ok {
		return io.NopCloser(p.app.in), nil
	}
	if _, ok := terminal(p.app.log); !ok {
		return nil, errNoTerminal
	}
	tty, err := os.Open("/dev/tty")
	if err != nil {
		return nil, errNoTerminal
	}
	return tty, nil
}

func explainMFA(err error) error {
	if errors.Is(err, errNoTerminal) {
		return errNoTerminal
	}
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return fmt.Errorf("AWS refused the MFA code or the profile's role: %s; a code works once, so wait for the next and try again", refusal.ErrorMessage())
	}
	return fmt.Errorf("sign in with an MFA code: %w", err)
}
