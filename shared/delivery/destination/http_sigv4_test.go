package destination

import "testing"

func TestRegionOfHost(t *testing.T) {
	signer := roleSigner{ownRegion: "own"}
	for host, want := range map[string]string{
		"a.execute-api.eu-west-1.amazonaws.com":            "eu-west-1",
		"a.lambda-url.us-gov-east-1.on.aws":                "us-gov-east-1",
		"a.execute-api.cn-north-1.amazonaws.com.cn":        "cn-north-1",
		"vpce-1.execute-api.eu-north-1.vpce.amazonaws.com": "eu-north-1",
		"api.eu-west-1.example.com":                        "own",
	} {
		if got := signer.regionOf(host); got != want {
			t.Errorf("%s gives %s, want %s", host, got, want)
		}
	}
}
