package main

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"postern/infra/postern/doctor"
	"postern/infra/postern/operator"
	"postern/infra/postern/restore"
	"postern/infra/postern/sender"
	"postern/shared/config/check"
	"postern/shared/poll"
	"postern/shared/tenant"

	"github.com/go-json-experiment/json/jsontext"
)

// jsonTables describes what --json prints, from the types that the commands encode.
func jsonTables() map[string]string {
	reports := map[string]reflect.Type{
		"alerts test":  reflect.TypeFor[testNoticeReport](),
		"restore":      reflect.TypeFor[restore.Report](),
		"check":        reflect.TypeFor[check.Report](),
		"listen":       reflect.TypeFor[copyReport](),
		"poll":         reflect.TypeFor[poll.Counts](),
		"route":        reflect.TypeFor[routed](),
		"secret await": reflect.TypeFor[awaitedSecret](),
		"send":         reflect.TypeFor[sender.Reply](),
		"tenant list":  reflect.TypeFor[tenant.Listing](),
		"tenant set":   reflect.TypeFor[setTenantReport](),
		"verify":       reflect.TypeFor[doctor.Diagnosis](),
		"version":      reflect.TypeFor[versionReport](),
	}
	byCommand := tableHead("Command", "Prints")
	for _, command := range slices.Sorted(maps.Keys(reports)) {
		byCommand += tableRow("`"+command+"`", jsonKind(reports[command]))
	}
	return map[string]string{
		"reports": byCommand,
		"event":   memberTable(reflect.TypeFor[operator.Summary]()),
		"request": memberTable(reflect.TypeFor[operator.Event]()),
		"status":  memberTable(reflect.TypeFor[operator.Status]()),
	}
}

func memberTable(object reflect.Type) string {
	table := tableHead("Member", "Present", "Holds")
	for _, member := range jsonMembers(object) {
		table += tableRow("`"+member.name+"`", presence(member.isOptional), jsonKind(member.value))
	}
	return table
}

type jsonMember struct {
	name       string
	isOptional bool
	value      reflect.Type
}

// jsonMembers lists a struct's own members. An embedded struct has a table of its own.
func jsonMembers(object reflect.Type) []jsonMember {
	var members []jsonMember
	for field := range object.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name != "" && name != "-" {
			members = append(members, jsonMember{name: name, isOptional: strings.Contains(options, "omit"), value: field.Type})
		}
	}
	return members
}

// jsonKind says what a value of the type looks like as JSON.
func jsonKind(value reflect.Type) string {
	switch value {
	case reflect.TypeFor[time.Time]():
		return "time"
	case reflect.TypeFor[jsontext.Value]():
		return "JSON"
	case reflect.TypeFor[[]byte]():
		return "base64"
	}
	switch value.Kind() {
	case reflect.Pointer:
		return jsonKind(value.Elem())
	case reflect.Slice:
		return "list of " + jsonKind(value.Elem())
	case reflect.Map:
		return jsonKind(value.Elem()) + ", by name"
	case reflect.Struct:
		return "`" + jsonOutline(value) + "`"
	case reflect.String:
		return "text"
	case reflect.Bool:
		return "boolean"
	default:
		return "number"
	}
}

// jsonOutline names a struct's members and those of the objects in it, as in {name, first: {id, type}}.
func jsonOutline(object reflect.Type) string {
	var names []string
	for _, member := range jsonMembers(object) {
		if member.value.Kind() == reflect.Struct && member.value != reflect.TypeFor[time.Time]() {
			member.name += ": " + jsonOutline(member.value)
		}
		names = append(names, member.name)
	}
	return "{" + strings.Join(names, ", ") + "}"
}
