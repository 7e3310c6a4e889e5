package e2e_test

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"
)

// Prices in dollars: us-east-1, first tier, December 2026.
const (
	million          = 1e6
	gigabyte         = 1 << 30
	priceAPIRequest  = 1.00 / million
	priceInvocation  = 0.20 / million
	priceGBSecond    = 0.0000166667
	priceQueueCall   = (0.40 + 0.10) / million // with the surcharge for fair queues
	priceWriteUnit   = 0.625 / million
	priceReadUnit    = 0.125 / million
	priceStoredMonth = 0.25 / gigabyte
	priceLogByte     = 0.50 / gigabyte

	// What DynamoDB adds to a stored item, and CloudWatch Logs to a line.
	itemOverhead = 100
	lineOverhead = 26
)

// wireValue and wireItem are DynamoDB's JSON.
type (
	wireValue struct{ S, N, B string }
	wireItem  map[string]wireValue
)

// size follows DynamoDB: names count, binary is raw, and a number takes a byte for two digits and one more.
func (item wireItem) size() (bytes int) {
	for name, v := range item {
		bytes += len(name) + len(v.S) + base64.RawStdEncoding.DecodedLen(len(strings.TrimRight(v.B, "=")))
		if v.N != "" {
			bytes += (len(strings.Trim(v.N, "0"))+1)/2 + 1
		}
	}
	return bytes
}

// tableMeter counts the units that DynamoDB would bill.
type tableMeter struct {
	// indexes holds the key attributes of each index.
	indexes [][]string
	items   map[string]meteredItem

	writes, indexWrites, reads float64
}

type meteredItem struct {
	size int
	// places holds the item's key in each index, or "" where it is not listed.
	places []string
}

// indexEntrySize bounds an index entry's keys and projected attributes.
const indexEntrySize = 150

func newTableMeter(sam samTemplate) *tableMeter {
	m := &tableMeter{items: map[string]meteredItem{}}
	for _, index := range sam.of("EventTable").Indexes {
		var keys []string
		for _, key := range index.Keys {
			keys = append(keys, key.Name)
		}
		m.indexes = append(m.indexes, keys)
	}
	return m
}

func blocks(bytes, block int) float64 { return float64(max((bytes+block-1)/block, 1)) }

// put bills the larger of the old and new item, and one write for each place in an index that is left or entered.
func (m *tableMeter) put(item wireItem) {
	old, now := m.items[item["pk"].S], meteredItem{size: item.size()}
	m.writes += blocks(max(old.size, now.size), 1<<10)
	for i, keys := range m.indexes {
		var before, after string
		if old.places != nil {
			before = old.places[i]
		}
		if !slices.ContainsFunc(keys, func(key string) bool { return item[key] == wireValue{} }) {
			for _, key := range keys {
				after += item[key].S + item[key].N + " "
			}
		}
		for _, place := range []string{before, after} {
			if before != after && place != "" {
				m.indexWrites++
			}
		}
		now.places = append(now.places, after)
	}
	m.items[item["pk"].S] = now
}

// get is a consistent read.
func (m *tableMeter) get(key string) { m.reads += blocks(m.items[key].size, 4<<10) }

// query is eventually consistent, which halves it.
func (m *tableMeter) query(entries int) { m.reads += blocks(entries*indexEntrySize, 4<<10) / 2 }

// stored is the bytes at rest, indexes included.
func (m *tableMeter) stored() (bytes float64) {
	for item := range maps.Values(m.items) {
		bytes += float64(item.size + itemOverhead)
		for _, place := range item.places {
			if place != "" {
				bytes += indexEntrySize + itemOverhead
			}
		}
	}
	return bytes
}
