package operator

import (
	"context"
	"errors"
	"fmt"

	"postern/shared/store/record"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go"
)

// errInDoubt is wrapped by the error of a write that AWS did not refuse.
var errInDoubt = errors.New("the change may have been stored")

// replace stores a changed record. Its error wraps errInDoubt if the write may have taken effect.
func (o *Operator) replace(ctx context.Context, r *record.Record) error {
	err := o.Records.Replace(ctx, r)
	_, isFailedCall := errors.AsType[*smithy.OperationError](err)
	if isFailedCall && !IsRefusal(err) {
		return fmt.Errorf("%w: %w", errInDoubt, err)
	}
	return err
}

// IsRefusal reports whether AWS refused a call outright.
// A throttled call does not count, since the SDK repeats such a call, and an earlier try may have taken effect.
func IsRefusal(err error) bool {
	response, hasResponse := errors.AsType[*awshttp.ResponseError](err)
	_, wasRepeated := errors.AsType[*retry.MaxAttemptsError](err)
	return hasResponse && response.HTTPStatusCode()/100 == 4 && !wasRepeated
}
