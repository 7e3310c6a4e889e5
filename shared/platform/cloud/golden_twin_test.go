package cloud

import (
	"testing"
	"time"

	"postern/shared/poll"
)

func TestGoldenStandIn(t *testing.T) {
	pinNote(t, "twin", poll.StandInOf("payments", "evt_1", time.Hour), poll.StandIn{ID: "evt_thin"})
}
