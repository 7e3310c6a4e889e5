package e2e_test

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"hash/crc32"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"postern/infra/local"
	"postern/infra/test/expect"
	"postern/infra/test/localtest"
	"postern/shared/provider/keys"
	"postern/shared/store/record"
)

// holder is a certificate with its private key.
type holder struct {
	*x509.Certificate
	key crypto.Signer
}

// certify issues a certificate that is in force today, unless change says otherwise. With no parent it signs itself.
func certify(t *testing.T, name string, key crypto.Signer, parent *holder, change ...func(*x509.Certificate)) *holder {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-48 * time.Hour), NotAfter: time.Now().Add(48 * time.Hour),
		BasicConstraintsValid: true, IsCA: true,
	}
	for _, f := range change {
		f(template)
	}
	if parent == nil {
		parent = &holder{template, key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent.Certificate, key.Public(), parent.key)
	expect.NoError(t, err)
	certificate, err := x509.ParseCertificate(der)
	expect.NoError(t, err)
	return &holder{certificate, key}
}

func expired(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Hour) }

func (h *holder) pem() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: h.Raw}))
}

func newRSAKey(t *testing.T) *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	expect.NoError(t, err)
	return key
}

func signRSA(t *testing.T, key *rsa.PrivateKey, text string) string {
	digest := sha256.Sum256([]byte(text))
	signature, err := rsa.SignPKCS1v15(nil, key, crypto.SHA256, digest[:])
	expect.NoError(t, err)
	return base64.StdEncoding.EncodeToString(signature)
}

// pinnedHost has a preset take its certificates from the server.
func pinnedHost(k *keyServer) string {
	return "certificate: {host: '" + regexp.QuoteMeta(k.Listener.Addr().String()) + "'}"
}

const (
	ownTopic       = "arn:aws:sns:eu-west-1:111122223333:own"
	snsCertificate = "/SimpleNotificationService-0123456789abcdef0123456789abcdef.pem"
)

func snsSigned(message map[string]string) string {
	var text string
	for _, name := range []string{"Message", "MessageId", "Subject", "SubscribeURL", "Timestamp", "Token", "TopicArn", "Type"} {
		if value, present := message[name]; present {
			text += name + "\n" + value + "\n"
		}
	}
	return text
}

// snsMessage is a signed notification, with the members that change gives as names and values.
func snsMessage(t *testing.T, key *rsa.PrivateKey, certificateURL string, change ...string) map[string]string {
	message := map[string]string{
		"Type": "Notification", "MessageId": rand.Text(), "TopicArn": ownTopic, "Message": "hello",
		"Timestamp": time.Now().UTC().Format(time.RFC3339), "SignatureVersion": "2", "SigningCertURL": certificateURL,
	}
	for i := 0; i < len(change); i += 2 {
		message[change[i]] = change[i+1]
	}
	message["Signature"] = signRSA(t, key, snsSigned(message))
	return message
}

func postSNS(s *localtest.Stack, message map[string]string, status int) {
	body, _ := json.Marshal(message) // strings cannot fail
	post(s, nil, string(body), status)
}

func TestSNSTakesOnlyItsOwnTopicAndHost(t *testing.T) {
	t.Parallel()
	key := newRSAKey(t)
	amazon, stranger := newKeyServer(t), newKeyServer(t)
	amazon.serve(certify(t, "sns", key, nil).pem())
	stranger.serve(certify(t, "sns", key, nil).pem())
	// The source's own `require` must leave the preset's in force.
	s := startPreset(t, `amazon-sns, pin: {topic: "`+ownTopic+`"}, require: {body.Message: "*"}, `+pinnedHost(amazon))
	address := amazon.URL + snsCertificate

	for _, elsewhere := range []string{
		stranger.URL + snsCertificate,
		amazon.URL + "@" + stranger.Listener.Addr().String() + snsCertificate,
		amazon.URL + "/upload.pem",
		amazon.URL + "/x/.." + snsCertificate,
		address + "?other",
		address + "?",
		strings.Replace(address, "http", "HTTP", 1),
		"",
	} {
		postSNS(s, snsMessage(t, key, elsewhere), refused)
		same(t, elsewhere, lastReason(s), "untrusted_key")
	}
	same(t, "fetches", amazon.calls.Load()+stranger.calls.Load(), 0)

	postSNS(s, snsMessage(t, key, address), ok)
	postSNS(s, snsMessage(t, key, address, "Subject", "a subject"), ok)
	postSNS(s, snsMessage(t, key, address, "TopicArn", ownTopic+"2"), refused)
	same(t, "reason", lastReason(s), "other_account")

	// Another customer can have any Message signed, and then cut the signed text elsewhere.
	wanted := snsMessage(t, key, address, "Message", "forged")
	theirs := snsMessage(t, key, address, "TopicArn", "theirs", "Message", strings.TrimSuffix(strings.TrimPrefix(snsSigned(wanted), "Message\n"), "\n"))
	wanted["Type"] += strings.TrimSuffix(snsSigned(theirs)[len(snsSigned(wanted))-1:], "\n")
	same(t, "the signed text", snsSigned(wanted), snsSigned(theirs))
	wanted["Signature"] = theirs["Signature"]
	postSNS(s, wanted, refused)
	same(t, "reason", lastReason(s), "wrong_claim")
	same(t, "fetches", amazon.calls.Load(), 1)

	amazon.serve(certify(t, "sns", key, nil, expired).pem())
	s.Advance(5 * time.Minute)
	postSNS(s, snsMessage(t, key, address), refused)
	same(t, "reason for an expired certificate", lastReason(s), "untrusted_key")
	s.Drain()
	same(t, "deliveries", len(s.Shop.Bodies()), 2)
}

func TestSNSConfirmsOnlyItsOwnSubscription(t *testing.T) {
	t.Parallel()
	key := newRSAKey(t)
	certificate := certify(t, "sns", key, nil).pem()
	visits := make(chan string, 10)
	amazon, stranger := newKeyServer(t), newKeyServer(t)
	amazon.handle(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == snsCertificate {
			fmt.Fprint(w, certificate)
			return
		}
		visits <- r.URL.RawQuery
	})
	s := startPreset(t, `amazon-sns, pin: {topic: "`+ownTopic+`"}, `+pinnedHost(amazon))
	offer := func(kind, topic, address string, status int) {
		postSNS(s, snsMessage(t, key, amazon.URL+snsCertificate, "Type", kind, "TopicArn", topic, "Token", "t", "SubscribeURL", address), status)
	}
	offer("SubscriptionConfirmation", "theirs", amazon.URL+"/?Token=theirs", refused)
	offer("SubscriptionConfirmation", ownTopic, stranger.URL+"/?Token=t", unavailable)
	offer("UnsubscribeConfirmation", ownTopic, amazon.URL+"/?Token=ended", ok)
	offer("SubscriptionConfirmation", ownTopic, amazon.URL+"/?Token=private", ok)
	same(t, "visits", len(visits)+int(stranger.calls.Load()), 1)
	same(t, "the visit", <-visits, "Token=private")
	same(t, "the log has the token", strings.Contains(s.Log(), "private"), false)
}

func TestJunkNeitherKeepsACertificateOutNorLooksLikeAnOutage(t *testing.T) {
	t.Parallel()
	key := newRSAKey(t)
	certificate := certify(t, "sns", key, nil).pem()
	amazon := newKeyServer(t)
	amazon.handle(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == snsCertificate {
			fmt.Fprint(w, certificate)
			return
		}
		_, name, _ := strings.Cut(strings.TrimSuffix(r.URL.Path, ".pem"), "-")
		status, _ := strconv.Atoi(name) // the test names each certificate by a status
		w.WriteHeader(status)
	})
	s := startPreset(t, `amazon-sns, pin: {topic: "`+ownTopic+`"}, `+pinnedHost(amazon))
	answering := func(status int) string { return fmt.Sprintf("%s/SimpleNotificationService-%d.pem", amazon.URL, status) }

	postSNS(s, map[string]string{"Signature": "AAAA", "SigningCertURL": answering(404)}, refused)
	postSNS(s, snsMessage(t, key, answering(404), "TopicArn", "theirs"), refused)
	postSNS(s, snsMessage(t, key, answering(404), "Timestamp", "2020-01-01T00:00:00Z"), refused)
	same(t, "fetches for requests that no signature could save", amazon.calls.Load(), 0)

	for _, status := range []int{400, 404, 404, 410} {
		postSNS(s, snsMessage(t, key, answering(status)), refused)
		same(t, "reason", lastReason(s), "unknown_key")
	}
	postSNS(s, snsMessage(t, key, answering(403)), http.StatusTooManyRequests)
	same(t, "the log has the cause", strings.Contains(s.Log(), "answered 403"), true)
	postSNS(s, snsMessage(t, key, answering(500)), unavailable)
	postSNS(s, snsMessage(t, key, amazon.URL+snsCertificate), ok)
	same(t, "fetches", amazon.calls.Load(), 6)

	amazon.handle(http.NotFound)
	postSNS(s, snsMessage(t, key, amazon.URL+snsCertificate), ok)
	s.Advance(5 * time.Minute)
	postSNS(s, snsMessage(t, key, amazon.URL+snsCertificate), refused)
}

func TestPayPalsCertificateMustChainAndItsEventIsConfirmed(t *testing.T) {
	t.Parallel()
	const name = "messageverificationcerts.paypal.com"
	key := newRSAKey(t)
	root := certify(t, "root", newIssuer(t, "").key, nil)
	intermediate := certify(t, "intermediate", newIssuer(t, "").key, root)
	paypal, api := newKeyServer(t), newKeyServer(t)
	s := startPreset(t, `paypal, pin: {webhook_id: OWN}, api_url: "`+api.URL+`", `+strings.Replace(pinnedHost(paypal), "{", "{chained: true, ", 1))
	ring := s.Keys().(local.DevelopmentKeys).Keys.(*keys.Ring)
	ring.Authorities = x509.NewCertPool()
	ring.Authorities.AddCert(root.Certificate)

	event := func(id, amount string) string {
		return `{"id":"` + id + `","event_type":"PAYMENT.CAPTURE.COMPLETED","resource":{"id":"c1","status":"COMPLETED","amount":{"value":"` + amount + `","currency_code":"EUR"}}}`
	}
	send := func(body, webhookID string, status int) {
		transmission := rand.Text()
		sent := s.Now().UTC().Format(time.RFC3339)
		post(s, map[string]string{
			"paypal-transmission-id": transmission, "paypal-transmission-time": sent, "paypal-auth-algo": "SHA256withRSA",
			"paypal-cert-url":         paypal.URL + "/v1/notifications/certs/CERT-360caa42-fca2a594-a5cafa77",
			"paypal-transmission-sig": signRSA(t, key, fmt.Sprintf("%s|%s|%s|%d", transmission, sent, webhookID, crc32.ChecksumIEEE([]byte(body)))),
		}, body, status)
	}
	for flaw, chain := range map[string]string{
		"self-signed":     certify(t, name, key, nil).pem(),
		"no intermediate": certify(t, name, key, intermediate).pem(),
		"another name":    certify(t, name+".example.com", key, intermediate).pem() + intermediate.pem(),
		"expired":         certify(t, name, key, intermediate, expired).pem() + intermediate.pem(),
	} {
		paypal.serve(chain)
		send(event("WH-1", "5.00"), "OWN", refused)
		same(t, flaw, lastReason(s), "untrusted_key")
		s.Advance(10 * time.Second)
	}

	paypal.serve(certify(t, name, key, intermediate).pem() + intermediate.pem())
	api.handle(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if id, isEvent := strings.CutPrefix(r.URL.Path, "/v1/notifications/webhooks-events/"); isEvent {
			fmt.Fprint(w, event(id, "5.00"))
			return
		}
		fmt.Fprint(w, `{"access_token":"t","token_type":"Bearer","expires_in":3600}`)
	})
	send(event("WH-1", "5.00"), "THEIRS", refused)
	send(event("WH-1", "5.00"), "OWN", ok)
	send(event("WH-2", "500.00"), "OWN", ok)
	send(strings.Replace(event("WH-3", "5.00"), `"status"`, `"Invoice_ID":"forged","status"`, 1), "OWN", ok)
	s.Drain()
	same(t, "deliveries", s.Shop.Bodies(), []string{event("WH-1", "5.00")})
	same(t, "the contradicted event", s.Record("pay", "WH-2", record.Dead).Log[0].Outcome, record.Mismatch)
}

func TestApplesTokenMustChainToTheRoot(t *testing.T) {
	t.Parallel()
	marked := func(arcs ...int) func(*x509.Certificate) {
		id := append(asn1.ObjectIdentifier{1, 2, 840, 113635, 100, 6}, arcs...)
		return func(c *x509.Certificate) { c.ExtraExtensions = []pkix.Extension{{Id: id, Value: asn1.NullBytes}} }
	}
	issue := func(name string, parent *holder, change ...func(*x509.Certificate)) *holder {
		return certify(t, name, newIssuer(t, "").key, parent, change...)
	}
	root, otherRoot := issue("root", nil), issue("root", nil)
	intermediate := issue("intermediate", root, marked(2, 1))
	leaf := issue("leaf", intermediate, marked(11, 1))
	s := startPreset(t, "apple-app-store, pin: {bundle_id: com.example.own, environment: Production}", withSigningSecret(root.pem()))
	body := func(bundle string, chain ...*holder) string {
		token := jwt.NewWithClaims(jwt.SigningMethodES256, jwt.MapClaims{
			"notificationUUID": "n1", "notificationType": "REFUND", "signedDate": s.Now().UnixMilli(),
			"data": map[string]string{"bundleId": bundle, "environment": "Production"},
		})
		var certificates [][]byte
		for _, h := range chain {
			certificates = append(certificates, h.Raw)
		}
		token.Header["x5c"] = certificates
		text, err := token.SignedString(chain[0].key)
		expect.NoError(t, err)
		return `{"signedPayload":"` + text + `"}`
	}

	foreign, unmarked := issue("intermediate", otherRoot, marked(2, 1)), issue("intermediate", root)
	for flaw, chain := range map[string][]*holder{
		"another root":              {issue("leaf", foreign, marked(11, 1)), foreign, otherRoot},
		"a customer's certificate":  {issue("leaf", intermediate), intermediate, root},
		"an unmarked intermediate":  {issue("leaf", unmarked, marked(11, 1)), unmarked, root},
		"expired":                   {issue("leaf", intermediate, marked(11, 1), expired), intermediate, root},
		"a leaf that signed itself": {issue("leaf", nil, marked(11, 1)), intermediate, root},
		"no intermediate":           {leaf, root},
	} {
		post(s, nil, body("com.example.own", chain...), refused)
		same(t, flaw, lastReason(s), "untrusted_key")
	}
	post(s, nil, body("com.example.theirs", leaf, intermediate, root), refused)
	same(t, "reason", lastReason(s), "other_account")

	honest := body("com.example.own", leaf, intermediate, root)
	post(s, nil, strings.TrimSuffix(honest, "}")+`,"signedPayload":"unsigned"}`, refused)
	post(s, nil, honest, ok)
	s.Advance(time.Hour)
	same(t, "a retry that is signed anew", post(s, nil, body("com.example.own", leaf, intermediate, root), ok).Duplicate, true)
	same(t, "type", s.Record("pay", "n1", record.Pending).Type, "REFUND")

	s.Advance(100 * time.Hour)
	same(t, "a retry that outlives its certificates", post(s, nil, honest, ok).Duplicate, true)
	post(s, nil, body("com.example.own", leaf, intermediate, root), refused)
	same(t, "reason for a token signed after they expired", lastReason(s), "untrusted_key")
}
