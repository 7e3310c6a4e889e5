package cloud

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"postern/shared/store"
	"postern/shared/store/record"
)

// attributes is an item as DynamoDB holds it. The names are a stored format.
type attributes map[string]types.AttributeValue

// Len implements record.Attributes.
func (a attributes) Len() int { return len(a) }

var knownAttributes = []string{
	"pk", "fmt", "ver", "source", "type", "timeline", "doc", "received_at", "lane", "lane_at", "expires_at", "request", "fetched",
}

func encodeItem(item store.Item) attributes {
	a := make(attributes, 12)
	if unknown, ok := item.Unknown.(attributes); ok {
		maps.Copy(a, unknown)
	}
	a["pk"] = text(item.Key)
	a["fmt"] = number(int64(item.NeedsReader))
	a["ver"] = text(item.Version)
	a.setText("source", item.Source)
	a.setText("type", item.Type)
	a.setText("timeline", item.Timeline)
	a.setText("doc", item.Doc)
	if !item.ReceivedAt.IsZero() {
		a["received_at"] = number(item.ReceivedAt.UnixMilli())
	}
	if item.Partition != "" {
		a["lane"] = text(item.Partition)
		a["lane_at"] = number(item.At.UnixMilli())
	}
	if !item.Expires.IsZero() {
		a["expires_at"] = number(item.Expires.Unix())
	}
	a.setBytes("request", item.Packed)
	a.setBytes("fetched", item.ConfirmedObject)
	return a
}

func (a attributes) item() store.Item {
	return store.Item{
		Entry: a.entry(laneIndex), NeedsReader: int(a.number("fmt")), Version: a.text("ver"),
		Expires: a.time("expires_at", time.Second), Partition: a.text("lane"), Timeline: a.text("timeline"), Doc: a.text("doc"),
		Packed: a.bytes("request"), ConfirmedObject: a.bytes("fetched"), Unknown: a.unknown(),
	}
}

func (a attributes) unknown() record.Attributes {
	unknown := attributes{}
	for name, value := range a {
		if !slices.Contains(knownAttributes, name) {
			unknown[name] = value
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	return unknown
}

func (a attributes) entry(by index) store.Entry {
	return store.Entry{
		Key: a.text("pk"), At: a.time(by.order, time.Millisecond),
		Source: a.text("source"), Type: a.text("type"), ReceivedAt: a.time("received_at", time.Millisecond),
	}
}

func text(s string) types.AttributeValue { return &types.AttributeValueMemberS{Value: s} }

func number(n int64) types.AttributeValue {
	return &types.AttributeValueMemberN{Value: strconv.FormatInt(n, 10)}
}

func (a attributes) setText(name, value string) {
	if value != "" {
		a[name] = text(value)
	}
}

func (a attributes) setBytes(name string, value []byte) {
	if len(value) > 0 {
		a[name] = &types.AttributeValueMemberB{Value: value}
	}
}

func (a attributes) bytes(name string) []byte {
	if value, ok := a[name].(*types.AttributeValueMemberB); ok {
		return value.Value
	}
	return nil
}

func (a attributes) text(name string) string {
	if value, ok := a[name].(*types.AttributeValueMemberS); ok {
		return value.Value
	}
	return ""
}

func (a attributes) number(name string) int64 {
	value, ok := a[name].(*types.AttributeValueMemberN)
	if !ok {
		return 0
	}
	n, _ := strconv.ParseInt(value.Value, 10, 64) // only number writes these
	return n
}

func (a attributes) time(name string, unit time.Duration) time.Time {
	if a[name] == nil {
		return time.Time{}
	}
	return time.UnixMilli(a.number(name) * unit.Milliseconds()).UTC()
}
