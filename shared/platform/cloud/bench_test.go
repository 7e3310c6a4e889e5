package cloud

import (
	"testing"
	"time"

	"postern/shared/store"
)

func BenchmarkEncodeItem(b *testing.B) {
	now := time.Now()
	item := store.Item{
		Entry:       store.Entry{Key: "0123456789abcdef", At: now, Source: "payments", Type: "payment.succeeded", ReceivedAt: now},
		NeedsReader: 1, Version: "ABCDEFGHIJKLMNOP", Partition: "waiting/0", Doc: `{"id":"evt_1"}`, Packed: make([]byte, 1000),
	}
	b.ReportAllocs()
	for b.Loop() {
		encodeItem(item)
	}
}
