package doctor

import (
	"net"
	"net/url"
	"slices"
	"strings"
)

// otherURL tries whether the sender signed another URL than the source expects.
func (e exam) otherURL() (Diagnosis, bool) {
	if !e.scheme.SignsURL() {
		return Diagnosis{}, false
	}
	left := searchBudget
	for _, address := range e.addresses() {
		for _, query := range slices.Compact([]string{e.request.Query(), ""}) {
			left -= max(len(e.request.Body), len(e.reader.Inflated()))
			if left < 0 {
				return Diagnosis{}, false
			}
			changed := e.withURL(strings.TrimSuffix(address+"?"+query, "?"))
			d := e.signedURL(address, query)
			if changed.confirms(&d) {
				return d, true
			}
		}
	}
	return Diagnosis{}, false
}

// signedURL words the advice for a sender that signed the address and the query.
func (e exam) signedURL(address, query string) Diagnosis {
	publicURL, isPossible := e.publicURLFor(address)
	switch {
	case !isPossible:
		return found(OtherURL, "The sender signed the URL %s, not %s. Have it sign the URL that it calls.", address, shown(e.request.URL))
	case query != e.request.Query():
		return found(OtherURL, "The sender signed %s without the query that the request has. Remove what adds the query, and set `public_url: %s` on the source.", address, publicURL)
	}
	return found(OtherURL, "The sender signed the URL %s, not %s. Set `public_url: %s` on the source.", address, shown(e.request.URL), publicURL)
}

// publicURLFor returns the public_url under which receive would verify the address.
// There may be none, since receive adds the tenant and the further path to public_url.
func (e exam) publicURLFor(address string) (publicURL string, isPossible bool) {
	source := *e.given.Source
	source.PublicURL = address
	if source.HasTenantSecrets() {
		source.PublicURL = strings.TrimSuffix(address, source.TenantPath(e.given.Tenant)+e.given.Request.Path)
	}
	verified, _, _ := strings.Cut(source.URL(e.given.Tenant, e.given.Request), "?")
	return source.PublicURL, verified == address
}

// addresses lists what a proxy or a dashboard may have made of the URL, with no query.
func (e exam) addresses() []string {
	var addresses []string
	for _, known := range slices.Compact([]string{e.request.URL, e.given.Request.URL}) {
		u, err := url.Parse(known)
		if err != nil || u.Host == "" {
			continue
		}
		path, slashed := strings.CutSuffix(u.EscapedPath(), "/")
		if !slashed {
			path += "/"
		}
		for _, host := range e.hosts(u) {
			for _, scheme := range []string{"https://", "http://"} {
				addresses = append(addresses, scheme+host+u.EscapedPath(), scheme+host+path)
			}
		}
	}
	return addresses
}

func (e exam) hosts(u *url.URL) []string {
	hosts := []string{u.Host, u.Hostname()}
	for _, header := range []string{"x-forwarded-host", "x-original-host"} {
		if host, _, _ := strings.Cut(e.request.Headers[header], ","); host != "" {
			hosts = append(hosts, strings.TrimSpace(host))
		}
	}
	if bare, ok := strings.CutPrefix(u.Host, "www."); ok {
		hosts = append(hosts, bare)
	} else {
		hosts = append(hosts, "www."+u.Host)
	}
	for _, port := range []string{e.request.Headers["x-forwarded-port"], "80"} {
		if port != "" {
			hosts = append(hosts, net.JoinHostPort(u.Hostname(), port))
		}
	}
	return slices.Compact(hosts)
}

// shown leaves out the parts of a URL that can hold a credential.
func shown(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return "an unreadable URL"
	}
	return u.Scheme + "://" + u.Host + u.EscapedPath()
}
