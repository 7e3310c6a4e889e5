package handlers

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"postern/shared/event"
)

// ledger is an example: it books each payment once in an accounting service.
type ledger struct{ url string }

// A followed redirect would turn the PUT into a GET, whose 200 books nothing.
var ledgerClient = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

type entry struct {
	Reference string `json:"reference"`
	// Amount is in minor units.
	Amount   int64  `json:"amount"`
	Currency string `json:"currency"`
}

func (l ledger) book(ctx context.Context, e event.Event) error {
	if l.url == "" {
		// Not permanent: once the variable is deployed, the retries deliver what has waited.
		return errors.New("LEDGER_URL is not set; add it to ProcessFunction in template.yaml")
	}
	var payment entry
	if json.Unmarshal(e.Body, &payment) != nil || payment.Amount <= 0 || payment.Currency == "" {
		// Errors are logged, so do not quote the body.
		return event.Permanent(errors.New("the payment needs a currency and a whole, positive amount"))
	}
	payment.Reference = e.Source + "/" + e.ID
	body, err := json.Marshal(payment)
	if err != nil {
		return err
	}

	// One conditional write, named by e.Key, both books the payment and records that it was booked.
	// With a separate check and write, a crash in between could book it twice.
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, l.url+"/entries/"+e.Key, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("If-None-Match", "*")
	response, err := ledgerClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()

	// 412 means that an earlier attempt booked the payment, but that attempt's answer was lost.
	if response.StatusCode/100 == 2 || response.StatusCode == http.StatusPreconditionFailed {
		return nil
	}
	return fmt.Errorf("the accounting service answered %d", response.StatusCode)
}
