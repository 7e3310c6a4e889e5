package e2e_test

import (
	"regexp"
	"slices"
	"testing"

	"github.com/tidwall/gjson"
)

// operatorPolicy reads the policy that docs/deploying.md gives to copy.
func operatorPolicy(t *testing.T) (allowed []permission) {
	t.Helper()
	block := regexp.MustCompile("(?s)## Operator permissions.*?```json(.*?)```").FindStringSubmatch(readDoc(t, "deploying.md"))
	if block == nil || !gjson.Valid(block[1]) {
		t.Fatal("docs/deploying.md has no policy in valid JSON under Operator permissions")
	}
	for _, statement := range gjson.Get(block[1], "Statement").Array() {
		for _, action := range statement.Get("Action").Array() {
			for _, resource := range statement.Get("Resource").Array() {
				allowed = append(allowed, permission{action: action.Str, resource: resource.Str})
			}
		}
	}
	return allowed
}

// No emulator checks permissions, so only this notices when one goes missing.
func TestOperatorPolicyHasTheGrantsThatAreEasyToMiss(t *testing.T) {
	const table = "arn:aws:dynamodb:REGION:ACCOUNT:table/TABLE"
	const backup = "arn:aws:dynamodb:REGION:ACCOUNT:table/OLD_TABLE"
	allowed := operatorPolicy(t)
	for why, need := range map[string]permission{
		"secret await reads its handover":            {action: "dynamodb:GetItem", resource: table},
		"secret await writes its handover":           {action: "dynamodb:PutItem", resource: table},
		"lists read records in batches":              {action: "dynamodb:BatchGetItem", resource: table},
		"lists query the timeline":                   {action: "dynamodb:Query", resource: table + "/index/timeline"},
		"a missing body would read as a denial":      {action: "s3:ListBucket", resource: "arn:aws:s3:::BUCKET"},
		"commands read the stack's configuration":    {action: "lambda:GetLayerVersion", resource: "arn:aws:lambda:REGION:ACCOUNT:layer:STACK:*"},
		"tenant and smoke call the tenants function": {action: "lambda:InvokeFunction", resource: "arn:aws:lambda:REGION:ACCOUNT:function:TENANTS_FUNCTION"},
		"restore checks the backup":                  {action: "dynamodb:DescribeTable", resource: backup},
		"restore scans the backup":                   {action: "dynamodb:Scan", resource: backup},
		"restore reads the pages of lines":           {action: "dynamodb:GetItem", resource: backup},
		"restore tells a missing body from a denial": {action: "s3:ListBucket", resource: "arn:aws:s3:::OLD_BUCKET"},
		"restore looks for old secrets":              {action: "secretsmanager:ListSecrets", resource: "*"},
		"restore compares the tenant keys":           {action: "kms:DescribeKey", resource: "*"},
		"status reads the Lambda quota":              {action: "lambda:GetAccountSettings", resource: "*"},
		"secret set encrypts with the stack's key":   {action: "kms:GenerateDataKey", resource: "arn:aws:kms:REGION:ACCOUNT:key/KEY"},
	} {
		if !slices.Contains(allowed, need) {
			t.Errorf("the operator's policy lacks %s on %s: %s", need.action, need.resource, why)
		}
	}
}
