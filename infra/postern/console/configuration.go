package console

import (
	"net/http"

	"postern/shared/platform/text"
)

type configurationView struct {
	// Layer is the version of the Lambda layer that holds the files.
	Layer int
	IsDev bool
	// Files holds the top file, then the file that it extends, and so on.
	Files []configurationFile
}

type configurationFile struct{ Path, Text string }

func (c *Console) configuration(*http.Request) (reply, error) {
	cfg := c.operator().Config
	v := configurationView{Layer: cfg.Layer, IsDev: c.options.Refusals != nil}
	for _, file := range cfg.Files() {
		v.Files = append(v.Files, configurationFile{Path: file.Path, Text: text.Plain(file.Content)})
	}
	return reply{title: "Configuration", section: "configuration", template: "configuration", view: v}, nil
}
