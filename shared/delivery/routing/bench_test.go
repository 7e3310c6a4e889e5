package routing_test

import (
	"fmt"
	"strings"
	"testing"

	"postern/shared/store/record"
)

// invoice is about 25 KB of small members, which cost more to decode than one long string.
func invoice() string {
	const line = `{"id":"il_%024d","object":"line_item","amount":1250,"currency":"eur","description":"1 x Team plan (at 12.50 / month)",` +
		`"period":{"start":1767225600,"end":1769904000},"proration":false,"quantity":1,"metadata":{},"tax_rates":[]}`
	lines := make([]string, 102)
	for i := range lines {
		lines[i] = fmt.Sprintf(line, i)
	}
	return `{"id":"evt_1","type":"paid","data":{"object":{"id":"in_1","amount":127500,"currency":"eur","lines":[` + strings.Join(lines, ",") + `]}}}`
}

func BenchmarkRoute(b *testing.B) {
	for _, c := range []struct{ name, routes string }{
		{"type", `{types: paid, to: a}`},
		{"filter", `{when: '.data.object.amount > 100000 and .data.object.currency == "eur"', to: a}`},
		{"five filters", strings.Repeat(`{when: '.data.object.amount > 100000 and .data.object.currency == "eur"', to: a},`, 5)},
	} {
		b.Run(c.name, func(b *testing.B) {
			router := routerOf(b, c.routes, "")
			stored := paid()
			load := loading(invoice())
			b.ReportAllocs()
			for b.Loop() {
				matches, err := router.Route(b.Context(), stored, load)
				if err != nil || len(matches) != 1 || matches[0].Failure != nil {
					b.Fatal(matches, err)
				}
			}
		})
	}
}

func BenchmarkShape(b *testing.B) {
	for _, c := range []struct{ name, transform string }{
		{"alert", `{text: "Payment \(.data.object.id) failed"}`},
		{"whole body", `.data.object | .lines |= map(del(.metadata))`},
	} {
		b.Run(c.name, func(b *testing.B) {
			router := routerOf(b, "{to: a}", "transform: '"+c.transform+"'")
			e := router.EventOf(paid(), record.Payload{Body: []byte(invoice())})
			b.ReportAllocs()
			for b.Loop() {
				if _, err := router.Shape(b.Context(), e, "a"); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(len(e.Body)), "body-bytes")
		})
	}
}
