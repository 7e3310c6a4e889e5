package local

import (
	"context"
	"fmt"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/go-json-experiment/json"
)

// tenantsFunctionName is the name under which the --aws address serves a stack's tenants function.
func tenantsFunctionName(stack string) string { return stack + "-tenants" }

func invokePath(function string) string { return "/2015-03-31/functions/" + function + "/invocations" }

// enableTenants does what the parameter Tenants=true does on AWS: it creates the key, and so offers the function.
func (s *Stack) enableTenants(ctx context.Context) error {
	if s.hasTenants.Load() {
		return nil
	}
	client := kms.NewFromConfig(s.standIns.emulator)
	created, err := client.CreateKey(ctx, &kms.CreateKeyInput{})
	if err != nil {
		return fmt.Errorf("create the tenant key: %w", err)
	}
	_, err = client.CreateAlias(ctx, &kms.CreateAliasInput{AliasName: &s.Cloud.Names.TenantKey, TargetKeyId: created.KeyMetadata.KeyId})
	if err != nil {
		return fmt.Errorf("name the tenant key: %w", err)
	}
	s.hasTenants.Store(true)
	return nil
}

// functionError is how Lambda reports a handler's error.
type functionError struct {
	Message string `json:"errorMessage"`
}

// serveTenants stands in for Lambda's Invoke of the tenants function.
func (s *Stack) serveTenants(w http.ResponseWriter, r *http.Request) {
	<-s.ready
	if !s.hasTenants.Load() || s.functions.Load() == nil {
		refuseCall(w, "postern dev has a tenants function only once a source has `secrets: per-tenant`")
		return
	}
	payload, ok := readCall(w, r)
	if !ok {
		return
	}
	answer, err := s.Handler(TenantsFunction).Invoke(context.WithoutCancel(r.Context()), payload)
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		w.Header().Set("X-Amz-Function-Error", "Unhandled")
		_ = json.MarshalWrite(w, functionError{Message: err.Error()}) // a failure means that the caller left
		return
	}
	_, _ = w.Write(answer)
}
