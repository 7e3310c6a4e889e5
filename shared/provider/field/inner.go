package field

// Inner says where a request carries a document within a field, as SNS does in its Message.
type Inner struct {
	From   Field  `yaml:"from"`
	Format Format `yaml:"format"`
}

// inner returns the inner document, or nil if it is absent or cannot be decoded.
func (v Reader) inner() []byte {
	document, err := v.Inner.Format.Decode(v.Get(v.Inner.From))
	if err != nil {
		return nil
	}
	return document
}

// xmlDocument is what xml fields read: the inner document if the scheme has one, else the body.
func (v Reader) xmlDocument() []byte {
	if v.Inner.From.IsSet() {
		return v.inner()
	}
	return v.Content()
}
