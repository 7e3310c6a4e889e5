package deploycheck

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"postern/shared/delivery/destination"
)

// grants are the stack parameters that let process deliver to AWS targets.
type grants struct {
	// busPrefix is what the ARN of a bus in the stack's own account and Region starts with.
	busPrefix   string
	eventBus    string
	arns        []string
	hasPolicies bool
}

// cover fails if process could not deliver to one of the targets.
func (g grants) cover(targets []destination.Target) error {
	// The team's own IAM policies may grant anything, and can change without a deploy, so nothing can be checked.
	if g.hasPolicies {
		return nil
	}
	var destinations, missing []string
	for _, target := range targets {
		arn := cmp.Or(target.ARN, g.busPrefix+target.Name)
		if arn != g.busPrefix+g.eventBus && !slices.Contains(g.arns, arn) {
			destinations = append(destinations, target.Destination)
			missing = append(missing, arn)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("the stack may not deliver to %s; add to the stack parameter DestinationArns: %s",
		strings.Join(destinations, ", "), strings.Join(missing, ","))
}
