package local

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"go.yaml.in/yaml/v4"
	"postern/infra/project"
)

// builtTemplate serves a binary that runs outside a project; go:embed cannot
// reach template.yaml itself. `go generate ./infra/local` renews it.
//
//go:generate go test -run TestBuiltTemplateIsCurrent -update
//go:embed template.generated.yaml
var builtTemplate []byte

// template is what the local stack takes from template.yaml.
type template struct {
	Parameters struct {
		Concurrency struct {
			Default int `yaml:"Default"`
		} `yaml:"ProcessConcurrency"`
	} `yaml:"Parameters"`
	Resources struct {
		Table     resource[tableProperties]    `yaml:"EventTable"`
		Work      resource[queueProperties]    `yaml:"WorkQueue"`
		Dead      resource[queueProperties]    `yaml:"DeadLetterQueue"`
		Receiver  resource[functionProperties] `yaml:"ReceiveFunction"`
		Processor resource[functionProperties] `yaml:"ProcessFunction"`
	} `yaml:"Resources"`
}

type resource[T any] struct {
	Properties T `yaml:"Properties"`
}

type tableProperties struct {
	Attributes []tableAttribute `yaml:"AttributeDefinitions"`
	Keys       []tableAttribute `yaml:"KeySchema"`
	Indexes    []struct {
		Name       string           `yaml:"IndexName"`
		Keys       []tableAttribute `yaml:"KeySchema"`
		Projection struct {
			Type       string   `yaml:"ProjectionType"`
			Attributes []string `yaml:"NonKeyAttributes,omitempty"`
		} `yaml:"Projection"`
	} `yaml:"GlobalSecondaryIndexes"`
	TTL tableAttribute `yaml:"TimeToLiveSpecification"`
}

type tableAttribute struct {
	Name    string `yaml:"AttributeName"`
	Type    string `yaml:"AttributeType,omitempty"`
	KeyType string `yaml:"KeyType,omitempty"`
}

type queueProperties struct {
	Visibility int `yaml:"VisibilityTimeout,omitempty"`
	Retention  int `yaml:"MessageRetentionPeriod"`
	Redrive    struct {
		MaxReceives int `yaml:"maxReceiveCount"`
	} `yaml:"RedrivePolicy,omitempty"`
}

type functionProperties struct {
	Seconds int `yaml:"Timeout"`
}

func (f functionProperties) timeout() time.Duration { return time.Duration(f.Seconds) * time.Second }

func loadTemplate() (t template, err error) {
	content := builtTemplate
	if found, ok := project.Find(); ok {
		content, err = os.ReadFile(filepath.Join(found.Root, "template.yaml"))
		if err != nil {
			return t, err
		}
	}
	if err := yaml.Unmarshal(content, &t); err != nil {
		return t, fmt.Errorf("template.yaml: the local stack needs plain values for the table's keys and the timeouts: %w", err)
	}
	return t, nil
}
