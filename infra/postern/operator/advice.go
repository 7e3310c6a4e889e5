package operator

import (
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/aws/smithy-go"
)

// CredentialsError means that AWS takes no call with the caller's credentials, whatever their permissions.
type CredentialsError string

func (e CredentialsError) Error() string { return string(e) }

const (
	errExpired    CredentialsError = "your AWS credentials have expired; run `aws sso login`, or renew them"
	errNotRenewed CredentialsError = "your AWS credentials could not be renewed; run `aws sso login`, or check your network and profile"
	errUnknown    CredentialsError = "AWS does not know your credentials in this region; check --profile, and that --region is the stack's"
)

// Advise adds the next step to the AWS errors that people meet most.
func Advise(err error) error {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok && strings.Contains(lookup.Name, ".amazonaws.") {
		return fmt.Errorf("cannot reach %s; check the region's spelling and your network", lookup.Name)
	}
	// The SDK has no type for this error, which an expired SSO session gives.
	if call, ok := errors.AsType[*smithy.OperationError](err); ok && strings.Contains(call.Error(), "failed to refresh cached credentials") {
		return errNotRenewed
	}
	failure, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return err
	}
	switch code := failure.ErrorCode(); {
	case strings.HasPrefix(code, "ExpiredToken"):
		return errExpired
	case code == "InvalidClientTokenId" || code == "UnrecognizedClientException":
		return errUnknown
	case strings.HasPrefix(code, "AccessDenied"):
		return fmt.Errorf("%w; docs/deploying.md has the IAM policy that an operator needs", err)
	}
	return err
}
