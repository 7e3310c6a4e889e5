package console

import (
	"slices"
	"time"

	"postern/shared/store/record"
)

// The chart's size in SVG units. The page stretches the chart to fit.
const (
	chartColumns = 60
	chartHeight  = 100
)

// chart is a stacked bar chart of recent events, by time of receipt and by state.
type chart struct {
	From, Until time.Time
	Step        string
	Peak        int
	Bars        []bar
	Totals      []total
}

type bar struct {
	X, Y, Height float64
	total
}

type total struct {
	State record.State
	Count int
}

// newChart takes records newest first, and gives nil for none.
func newChart(records []*record.Record, now time.Time) *chart {
	if len(records) == 0 {
		return nil
	}
	step := stepFor(now.Sub(records[len(records)-1].ReceivedAt))
	c := &chart{Until: now.Truncate(step).Add(step), Step: span(step)}
	c.From = c.Until.Add(-chartColumns * step)
	var heights [chartColumns]int
	for _, state := range []record.State{record.Done, record.Ignored, record.Discarded, record.Running, record.Pending, record.Conflict, record.Dead} {
		var counts [chartColumns]int
		sum := 0
		for _, r := range records {
			if r.State == state {
				counts[min(max(r.ReceivedAt.Sub(c.From)/step, 0), chartColumns-1)]++
				sum++
			}
		}
		for column, count := range counts {
			heights[column] += count
			if count > 0 {
				c.Bars = append(c.Bars, bar{X: float64(column), Y: float64(heights[column]), total: total{state, count}})
			}
		}
		if sum > 0 {
			c.Totals = append(c.Totals, total{state, sum})
		}
	}
	c.Peak = slices.Max(heights[:])
	for i, b := range c.Bars {
		unit := chartHeight / float64(c.Peak)
		c.Bars[i].Y = chartHeight - b.Y*unit
		c.Bars[i].Height = float64(b.Count) * unit
	}
	return c
}

// stepFor returns the shortest round time per column at which the chart spans the covered time.
func stepFor(covered time.Duration) time.Duration {
	for _, step := range []time.Duration{time.Second, 5 * time.Second, 15 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 6 * time.Hour} {
		if covered < step*(chartColumns-1) {
			return step
		}
	}
	return (covered/(chartColumns-1)/(24*time.Hour) + 1) * 24 * time.Hour
}
