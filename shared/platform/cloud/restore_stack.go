package cloud

import (
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
)

// bulkAttempts lets a call outlast about a minute without a network.
const bulkAttempts = 14

// ForBulkWork returns the stack with adapters that retry for longer, and have no quota of retries.
// The SDK's quota is so small that one stall of many concurrent calls uses it up.
func (s *Stack) ForBulkWork() *Stack {
	cfg := s.AWS
	cfg.RetryMaxAttempts = bulkAttempts
	cfg.Retryer = func() aws.Retryer {
		return retry.NewStandard(func(o *retry.StandardOptions) { o.RateLimiter = ratelimit.None })
	}
	return Connect(cfg, s.Names)
}
