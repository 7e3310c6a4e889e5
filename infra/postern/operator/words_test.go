package operator_test

import (
	"testing"

	"postern/infra/postern/operator"
)

func TestWholeWords(t *testing.T) {
	const u = `\` + "u"
	for wanted, c := range map[string]struct{ whole, longer []string }{
		"ann@example.com": {
			whole: []string{
				"ann@example.com", `{"to":"ANN@Example.com"}`, "Write to ann@example.com.", "Ann <ann@example.com>", "mailto:ann@example.com?cc=x",
				"'ann@example.com'", "joann@example.com,ann@example.com", "/users/ann@example.com/orders", "请联系ann@example.com谢谢",
				`{"text":"Hello\nann@example.com\nBye"}`, `{"to":"` + u + `003cann` + u + `0040example.com` + u + `003e"}`,
				"to=ann%40example.com&x=1", "text=write+to+ann%40example.com+today", "text=100%+sure%2C+ann%40example.com",
				"next=%2F%3Fto%3Dann%2540example.com", "payload=%7B%22t%22%3A%22a%5Cnann%40example.com%22%7D",
				"<to>&lt;ann&#64;example.com&gt;</to>", `{"a":1} oops to=ann%40example.com`, "[urgent] ann%40example.com",
			},
			longer: []string{
				"joann@example.com", "ann@example.com.au", "ann@example.community", "ann@example.com-mail.net", "mary.ann@example.com",
				"mary-ann@example.com", "mary_ann@example.com", "o'ann@example.com", "2ann@example.com", "éann@example.com",
				`{"to":"mary+ann@example.com"}`, "to=mary%2Bann%40example.com", "to=mary%2Eann@example.com", "to=ann@example.com%2Eau",
				"to=ann%40example.com%252Eau", `{"to":"ann@example.com` + u + `002eau"}`, "<to>o&apos;ann@example.com</to>",
			},
		},
		"@example.com": {whole: []string{"ann@example.com"}, longer: []string{"ann@example.com.au"}},
		"8841": {
			whole:  []string{`{"order":8841}`, "#8841", "Order 8841.", `"ORD-8841"`, "p=%228841%22", "/orders/8841/items"},
			longer: []string{"88410", "18841", "8841.50", "10:00:00.8841", "ord_8841", "550e840a-8841-a1d4", "555-8841", "a1d4-beef-8841", `"` + u + `8841"`},
		},
		"228841":  {longer: []string{"p=%228841%22"}},
		"cus_123": {whole: []string{`{"customer":"cus_123"}`}, longer: []string{"cus_1234", "cus_123_old", "cus_123-2", "xcus_123"}},
		"Ann Lee": {
			whole:  []string{"Ann Lee's order", "name=Ann+Lee", "from=Ann+Lee+<ann@example.com>", `{"n":"Ann Lee` + u + `d83d` + u + `de00"}`},
			longer: []string{"Joann Lee", "Ann Leeds", "Ann Lee-Smith", "Mary-Ann Lee", "name=Mary-Ann+Lee"},
		},
		"Ren":          {longer: []string{"Renée", `{"n":"Ren` + u + `00e9e"}`, "n=Ren%C3%A9e", "n=Ren%E9e", "Ren&eacute;e", "Ren\xe9e"}},
		"Rene":         {longer: []string{"Rene\u0301e"}},
		"O'Brien":      {whole: []string{"<name>O&apos;Brien</name>"}},
		"tom":          {whole: []string{`{"user":"CORP\\tom"}`}, longer: []string{`{"a":"\tom"}`}},
		"+15551234567": {whole: []string{"From=%2B15551234567", "tel:+15551234567"}, longer: []string{"+155512345678"}},
		"山田太郎":         {whole: []string{`{"n":"山田太郎"}`, "山田太郎さん"}, longer: []string{"小山田太郎"}},
	} {
		for _, text := range c.whole {
			if !operator.HasWords(text, wanted) {
				t.Errorf("%s is not found in %s", wanted, text)
			}
		}
		for _, text := range c.longer {
			if operator.HasWords(text, wanted) {
				t.Errorf("%s is taken for a word of %s", wanted, text)
			}
		}
	}
}
