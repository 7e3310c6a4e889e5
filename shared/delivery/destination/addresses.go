package destination

import "postern/shared/config"

// Address says where a destination delivers. One of URL, URLSecret, Handler and Target is set.
type Address struct {
	Destination string
	URL         string
	// URLSecret names the secret that holds the URL.
	URLSecret string
	// TokenURL is the endpoint of an HTTP destination's oauth2.
	TokenURL string
	Handler  string
	Target   Target
}

// Addresses lists every destination's address, in the order of their names.
func Addresses(cfg *config.Config) []Address {
	var addresses []Address
	eachKind(cfg, func(name string, settings kind) {
		address := Address{Destination: name}
		switch s := settings.(type) {
		case *httpSettings:
			address.URL = s.URL
			address.URLSecret = s.URLSecret
			if s.OAuth2 != nil {
				address.TokenURL = s.OAuth2.TokenURL
			}
		case handlerName:
			address.Handler = string(s)
		case targeted:
			address.Target = s.target()
		}
		addresses = append(addresses, address)
	})
	return addresses
}
