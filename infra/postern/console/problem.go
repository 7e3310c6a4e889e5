package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/smithy-go"
	"postern/infra/postern/operator"
	"postern/shared/store"
)

var errNoPage = errors.New("there is no such page")

var missingResourceCodes = []string{
	"ResourceNotFoundException", "NoSuchBucket", "QueueDoesNotExist", "AWS.SimpleQueueService.NonExistentQueue",
}

// mistake is an error in what the user asked for.
type mistake struct{ error }

// problemView says what happened and what to do. Detail, if set, is the error as the AWS SDK worded it.
type problemView struct{ Message, Advice, Detail string }

func problem(r *http.Request, err error) reply {
	page := func(status int, title, advice string) reply {
		v := problemView{Message: err.Error(), Advice: advice}
		return reply{title: title, template: "problem", view: v, status: status}
	}
	switch {
	case errors.Is(err, store.ErrNotFound), errors.Is(err, errNoPage):
		return page(http.StatusNotFound, "Not found", "Check the spelling, or look for it under Events.")
	case errors.As(err, &operator.NotAllowed{}):
		return page(http.StatusConflict, "Nothing was changed", "Go back and reload, to see how things stand now.")
	case errors.As(err, &mistake{}), errors.Is(err, operator.ErrPosition):
		return page(http.StatusBadRequest, "That will not work", "Go back and correct it.")
	}
	v := describe(err)
	switch {
	case r.Method != http.MethodPost:
		v.Advice += " To try again, reload this page."
	case !operator.IsRefusal(err):
		v.Advice += " The change may have been stored, so go back and look before you repeat it."
	}
	return reply{title: "A call to the stack failed", template: "problem", view: v, status: http.StatusBadGateway}
}

// describe explains a failed call to the stack.
func describe(err error) problemView {
	v := diagnose(err)
	// The error of a partly done operation says what was done. Keep that part when the message is reworded.
	if done, _, halfway := strings.Cut(err.Error(), ", but: "); halfway && v.Detail != "" {
		v.Message += " Even so, " + done + "."
	}
	return v
}

func diagnose(err error) problemView {
	const check = "Check your network, and that the stack is still deployed; for a local one, that `postern dev` is running."
	call, isCall := errors.AsType[*smithy.OperationError](err)
	answer, answered := errors.AsType[smithy.APIError](err)
	credentials, areCredentialsBad := errors.AsType[operator.CredentialsError](operator.Advise(err))
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return problemView{"The stack did not answer in time.", check, err.Error()}
	case !isCall:
		return problemView{Message: err.Error(), Advice: "If the error lasts, see what `postern status` says."}
	case areCredentialsBad:
		return problemView{
			"The console cannot sign in: " + credentials.Error() + ".",
			"If the error then lasts, the console still has the old keys, so start it again.", err.Error(),
		}
	case answered && strings.HasPrefix(answer.ErrorCode(), "AccessDenied"):
		return problemView{
			fmt.Sprintf("AWS denied `%s` to your credentials.", permissionOf(call)),
			"Get the operator's IAM policy in `docs/deploying.md`, or start the console with another `--profile`.", err.Error(),
		}
	case !answered:
		return problemView{"The stack cannot be reached.", check, err.Error()}
	case slices.Contains(missingResourceCodes, answer.ErrorCode()):
		return problemView{
			fmt.Sprintf("The stack's %s resource no longer exists.", call.Service()),
			"If the stack was deleted or made anew, start the console again.", err.Error(),
		}
	}
	return problemView{
		fmt.Sprintf("AWS answered `%s` with `%s`.", permissionOf(call), answer.ErrorCode()),
		"Wait a moment. If the error lasts, see the details.", err.Error(),
	}
}

// permissionOf names a call as an IAM policy does.
func permissionOf(call *smithy.OperationError) string {
	service := strings.ToLower(strings.ReplaceAll(call.Service(), " ", ""))
	return service + ":" + strings.TrimSuffix(call.Operation(), "Batch")
}
