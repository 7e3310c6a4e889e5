package console

import (
	"net/http"
	"time"

	"postern/infra/postern/operator"
)

type overviewView struct {
	operator.Status
	display
	Chart *chart
}

func (c *Console) overview(r *http.Request) (reply, error) {
	o := c.operator()
	status, err := o.Status(r.Context(), c.options.HooksURL)
	v := overviewView{status, displayFor(r), newChart(status.Recent, o.Now())}
	return reply{title: "Overview", section: "overview", template: "overview", view: v, refresh: 10 * time.Second}, err
}

func (c *Console) changeDestination(r *http.Request) (_ reply, err error) {
	name := r.FormValue("name")
	action := r.FormValue("action")
	switch action {
	case "pause":
		err = c.operator().Pause(r.Context(), name, "")
	case "resume":
		_, err = c.operator().Resume(r.Context(), name, "")
	default:
		err = errNoPage
	}
	return reply{redirect: c.link("/", "did", action)}, err
}
