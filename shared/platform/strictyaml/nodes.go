package strictyaml

import (
	"maps"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v4"
)

// root is a file's top node, or nil if it is empty or does not parse.
func root(content []byte) *yaml.Node {
	var document yaml.Node
	if yaml.Unmarshal(content, &document) != nil || len(document.Content) == 0 {
		return nil
	}
	return document.Content[0]
}

// Place is how far a path leads into a file.
type Place struct {
	Line int
	// Depth counts the steps that exist, and InList says whether they reach a list.
	Depth  int
	InList bool
}

// Locate follows a path of keys and list indexes, as far as it exists. The content must decode.
// Through an alias or a merge key the line stays that of the use, since an anchor may serve many places.
func Locate(content []byte, path ...string) Place {
	place := Place{Line: 1}
	node := root(content)
	inAnchor := false
	for _, step := range path {
		if node == nil {
			break
		}
		written, line := child(node, step)
		inAnchor = inAnchor || written == nil
		node = expand(node)
		place.InList = place.InList || node.Kind == yaml.SequenceNode
		node, _ = child(node, step)
		if node != nil {
			place.Depth++
		}
		if !inAnchor {
			place.Line = line
		}
	}
	return place
}

// child finds a mapping's value or a list's element, with the line on which its entry starts.
func child(node *yaml.Node, step string) (found *yaml.Node, line int) {
	for i, inner := range node.Content {
		if node.Kind == yaml.SequenceNode && strconv.Itoa(i) == step {
			return inner, inner.Line
		}
		if node.Kind == yaml.MappingNode && i%2 == 0 && inner.Value == step {
			return node.Content[i+1], inner.Line
		}
	}
	return nil, 0
}

// expand follows an alias, and replaces a mapping's merge key, <<, with the entries that the key brings in.
// The written entries keep their order, which decoding the whole mapping into a Go map would lose.
// The inherited entries follow, sorted by key.
func expand(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node.Kind != yaml.MappingNode {
		return node
	}
	expanded := &yaml.Node{Kind: yaml.MappingNode, Line: node.Line}
	var inherited map[string]yaml.Node
	for entry := range slices.Chunk(node.Content, 2) {
		if entry[0].ShortTag() == "!!merge" {
			_ = (&yaml.Node{Kind: yaml.MappingNode, Content: entry}).Decode(&inherited) // Decode reports a bad merge
		} else {
			expanded.Content = append(expanded.Content, entry...)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(inherited)) {
		if written, _ := child(expanded, key); written == nil {
			expanded.Content = append(expanded.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, new(inherited[key]))
		}
	}
	return expanded
}

// Blank is a key with no value, or a value with no key. Either decodes as if it were left out.
type Blank struct {
	Key  string
	Line int
	// IsNull means that the value is written as null or ~, and IsEmptyText that it is written as "".
	IsNull, IsEmptyText bool
	InList, LacksKey    bool
}

// Blanks lists a file's entries that lack a value or a key.
func Blanks(content []byte) []Blank {
	var blanks []Blank
	walk(root(content), false, func(node *yaml.Node, inList bool) {
		for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
			key, value := node.Content[i], node.Content[i+1]
			isEmptyText := value.ShortTag() == "!!str" && value.Value == ""
			if isUnwritten(key) {
				blanks = append(blanks, Blank{Line: key.Line, LacksKey: true})
			} else if isNull(value) || isEmptyText {
				blanks = append(blanks, Blank{Key: key.Value, Line: key.Line, IsNull: value.Value != "", IsEmptyText: isEmptyText, InList: inList})
			}
		}
	})
	return blanks
}

// ValueLines returns the line of each key or value that matches. Comments are not searched.
func ValueLines(content []byte, matches func(value string) bool) []int {
	var lines []int
	walk(root(content), false, func(node *yaml.Node, _ bool) {
		if node.Kind == yaml.ScalarNode && matches(node.Value) {
			lines = append(lines, node.Line)
		}
	})
	return lines
}

func walk(node *yaml.Node, inList bool, visit func(node *yaml.Node, inList bool)) {
	if node == nil {
		return
	}
	visit(node, inList)
	for _, inner := range node.Content {
		walk(inner, inList || node.Kind == yaml.SequenceNode, visit)
	}
}

// DecodeMerged lays each file over the next.
// Mappings are merged key by key, null removes a key, and any other value replaces the base's.
// It does not refuse unknown keys: Decode each file first.
func DecodeMerged[T any](contents [][]byte) (T, error) {
	merged := &yaml.Node{Kind: yaml.MappingNode}
	for i := len(contents) - 1; i >= 0; i-- {
		if node := root(contents[i]); node != nil {
			merged = merge(merged, node)
		}
	}
	var value T
	err := merged.Decode(&value)
	return value, err
}

func merge(base, over *yaml.Node) *yaml.Node {
	base = expand(base)
	over = expand(over)
	if base.Kind != yaml.MappingNode || over.Kind != yaml.MappingNode {
		return over
	}
	merged := &yaml.Node{Kind: yaml.MappingNode}
	for i := 0; i < len(base.Content); i += 2 {
		key, value := base.Content[i], base.Content[i+1]
		replacement, _ := child(over, key.Value)
		switch {
		case replacement == nil:
			merged.Content = append(merged.Content, key, value)
		case !isNull(replacement):
			merged.Content = append(merged.Content, key, merge(value, replacement))
		}
	}
	for i := 0; i < len(over.Content); i += 2 {
		key, value := over.Content[i], over.Content[i+1]
		if existing, _ := child(base, key.Value); existing == nil && !isNull(value) {
			merged.Content = append(merged.Content, key, value)
		}
	}
	return merged
}
