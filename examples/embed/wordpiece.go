package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A tokenizer is BERT's, as Hugging Face's tokenizer.json describes it. It is safe for concurrent use.
type tokenizer struct {
	Normalizer struct {
		Type         string
		Lowercase    bool
		StripAccents *bool `json:"strip_accents"` // nil means as Lowercase
		SplitHan     bool  `json:"handle_chinese_chars"`
	}
	Model struct {
		Type     string
		Vocab    map[string]int
		Unknown  string `json:"unk_token"`
		Prefix   string `json:"continuing_subword_prefix"`
		MaxRunes int    `json:"max_input_chars_per_word"`
	}
	Added []struct {
		ID         int
		Content    string
		Normalized bool
	} `json:"added_tokens"`

	special    *regexp.Regexp // finds added tokens, such as [SEP], in a text
	specialIDs map[string]int
}

const first, last = "[CLS]", "[SEP]"

func parseTokenizer(description []byte) (*tokenizer, error) {
	t := &tokenizer{specialIDs: map[string]int{}}
	if err := json.Unmarshal(description, t); err != nil {
		return nil, fmt.Errorf("the model's tokenizer.json: %w", err)
	}
	var patterns []string
	for _, token := range t.Added {
		if token.Normalized {
			return nil, fmt.Errorf("the added token %q is not a special one, which is unsupported", token.Content)
		}
		t.specialIDs[token.Content] = token.ID
		patterns = append(patterns, regexp.QuoteMeta(token.Content))
	}
	_, hasFirst := t.specialIDs[first]
	_, hasLast := t.specialIDs[last]
	if t.Model.Type != "WordPiece" || t.Normalizer.Type != "BertNormalizer" || !hasFirst || !hasLast {
		return nil, errors.New("the model's tokenizer is not BERT's WordPiece")
	}
	if _, ok := t.Model.Vocab[t.Model.Unknown]; !ok || t.Model.MaxRunes < 1 {
		return nil, errors.New("the model's tokenizer lacks its unk_token or max_input_chars_per_word")
	}
	if t.Normalizer.StripAccents == nil {
		t.Normalizer.StripAccents = &t.Normalizer.Lowercase
	}
	t.special = regexp.MustCompile(strings.Join(patterns, "|"))
	t.special.Longest()
	return t, nil
}

// encode returns the ids of text between [CLS] and [SEP]. It drops the end of a text that needs more than limit.
func (t *tokenizer) encode(text string, limit int) []int {
	ids := []int{t.specialIDs[first]}
	for text != "" && len(ids) < limit {
		plain, special := text, ""
		if at := t.special.FindStringIndex(text); at != nil {
			plain, special = text[:at[0]], text[at[0]:at[1]]
		}
		for word := range t.words(t.normalize(plain)) {
			if ids = t.appendPieces(ids, word); len(ids) >= limit {
				break
			}
		}
		if special != "" {
			ids = append(ids, t.specialIDs[special])
		}
		text = text[len(plain)+len(special):]
	}
	return append(ids[:min(len(ids), limit-1)], t.specialIDs[last])
}

func (t *tokenizer) normalize(text string) string {
	text = strings.Map(func(r rune) rune {
		switch {
		case r == '\t' || r == '\n' || r == '\r':
			return ' '
		case r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co):
			return -1
		}
		return r
	}, text)
	if *t.Normalizer.StripAccents {
		text = strings.Map(func(r rune) rune {
			if unicode.Is(unicode.Mn, r) {
				return -1
			}
			return r
		}, norm.NFD.String(text))
	}
	if t.Normalizer.Lowercase {
		text = strings.ToLower(strings.ReplaceAll(text, "İ", "i\u0307")) // the one letter that becomes two
	}
	return text
}

// han has the ideographs that are each a word.
var han = &unicode.RangeTable{
	R16: []unicode.Range16{
		{Lo: 0x3400, Hi: 0x4dbf, Stride: 1},
		{Lo: 0x4e00, Hi: 0x9fff, Stride: 1},
		{Lo: 0xf900, Hi: 0xfaff, Stride: 1},
	},
	R32: []unicode.Range32{
		{Lo: 0x20000, Hi: 0x2a6df, Stride: 1},
		{Lo: 0x2a700, Hi: 0x2b81f, Stride: 1},
		{Lo: 0x2b920, Hi: 0x2ceaf, Stride: 1},
		{Lo: 0x2f800, Hi: 0x2fa1f, Stride: 1},
	},
}

// words splits text at spaces, and around each punctuation mark and ideograph.
func (t *tokenizer) words(text string) iter.Seq[string] {
	alone := func(r rune) bool {
		return unicode.IsPunct(r) || r < utf8.RuneSelf && unicode.IsSymbol(r) ||
			t.Normalizer.SplitHan && unicode.Is(han, r)
	}
	return func(yield func(string) bool) {
		for field := range strings.FieldsSeq(text) {
			for field != "" {
				end := strings.IndexFunc(field, alone)
				if end < 0 {
					end = len(field)
				} else if end == 0 {
					_, end = utf8.DecodeRuneInString(field)
				}
				if !yield(field[:end]) {
					return
				}
				field = field[end:]
			}
		}
	}
}

// appendPieces covers word with the longest pieces that fit, from its start. A word with a gap is unknown as a whole.
func (t *tokenizer) appendPieces(ids []int, word string) []int {
	m, before := &t.Model, len(ids)
	if utf8.RuneCountInString(word) > m.MaxRunes {
		return append(ids, m.Vocab[m.Unknown])
	}
	for prefix := ""; word != ""; prefix = m.Prefix {
		candidate := prefix + word
		id, known := m.Vocab[candidate]
		for !known {
			if candidate = candidate[:len(candidate)-1]; candidate == prefix {
				return append(ids[:before], m.Vocab[m.Unknown])
			}
			id, known = m.Vocab[candidate]
		}
		ids, word = append(ids, id), word[len(candidate)-len(prefix):]
	}
	return ids
}
