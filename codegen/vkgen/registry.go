package main

import (
	"encoding/xml"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// registry is the part of vk.xml that the binding needs.
type registry struct {
	Types      []typeDef    `xml:"types>type"`
	Enums      []enumGroup  `xml:"enums"`
	Commands   []commandDef `xml:"commands>command"`
	Versions   []feature    `xml:"feature"`
	Extensions []feature    `xml:"extensions>extension"`
}

// apis lists the APIs to which an element applies; empty means all of them.
type apis string

func (a apis) vulkan() bool {
	return a == "" || slices.Contains(strings.Split(string(a), ","), "vulkan")
}

type typeDef struct {
	API       apis          `xml:"api,attr"`
	Category  string        `xml:"category,attr"`
	NameAttr  string        `xml:"name,attr"`
	NameChild string        `xml:"name"`
	Requires  string        `xml:"requires,attr"`
	Base      string        `xml:"type"`
	Members   []declaration `xml:"member"`
	Text      string        `xml:",chardata"`
}

func (t typeDef) name() string { return t.NameAttr + t.NameChild }

// declaration is a C declaration: a member, a parameter or a command's prototype.
type declaration struct {
	API    apis   `xml:"api,attr"`
	Values string `xml:"values,attr"`
	Type   string `xml:"type"`
	Name   string `xml:"name"`
	Length string `xml:"enum"`
	Text   string `xml:",chardata"`
}

func (d declaration) isPointer() bool { return strings.Contains(d.Text, "*") }

var arrayLength = regexp.MustCompile(`\[(\d+)\]`)

type commandDef struct {
	API    apis          `xml:"api,attr"`
	Errors string        `xml:"errorcodes,attr"`
	Proto  declaration   `xml:"proto"`
	Params []declaration `xml:"param"`
}

type enumGroup struct {
	Name   string      `xml:"name,attr"`
	Values []enumerant `xml:"enum"`
}

type feature struct {
	API    apis        `xml:"api,attr"`
	Name   string      `xml:"name,attr"`
	Number string      `xml:"number,attr"`
	Values []enumerant `xml:"require>enum"`
}

type enumerant struct {
	API       apis   `xml:"api,attr"`
	Name      string `xml:"name,attr"`
	Extends   string `xml:"extends,attr"`
	Value     string `xml:"value,attr"`
	Bit       string `xml:"bitpos,attr"`
	Offset    *int   `xml:"offset,attr"`
	Extension int    `xml:"extnumber,attr"`
	Direction string `xml:"dir,attr"`
}

// literal returns the enumerant's value as Go source, or "" for an alias.
func (e enumerant) literal() string {
	switch {
	case e.Bit != "":
		return "1 << " + e.Bit
	case e.Offset != nil:
		return e.Direction + strconv.Itoa(1_000_000_000+(e.Extension-1)*1000+*e.Offset)
	}
	return e.Value
}

func readRegistry(path string) (*registry, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	reg := new(registry)
	if err := xml.Unmarshal(data, reg); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	words := strings.Fields(reg.findType("VK_HEADER_VERSION").Text)
	if len(words) == 0 || words[len(words)-1] != headerVersion {
		return nil, fmt.Errorf("%s is of another version", path)
	}
	return reg, nil
}

// findType returns the named type, or the zero typeDef.
func (r *registry) findType(name string) typeDef {
	for _, t := range r.Types {
		if t.name() == name && t.API.vulkan() {
			return t
		}
	}
	return typeDef{}
}

func (r *registry) findCommand(name string) (commandDef, bool) {
	for _, c := range r.Commands {
		if c.Proto.Name == name && c.API.vulkan() {
			return c, true
		}
	}
	return commandDef{}, false
}

// enumerants returns the values of an enumeration: its own, and those added by the extensions that wanted accepts.
func (r *registry) enumerants(group string, wanted func(extension string) bool) []enumerant {
	var all []enumerant
	add := func(e enumerant) {
		known := slices.ContainsFunc(all, func(other enumerant) bool { return other.Name == e.Name })
		if e.API.vulkan() && e.literal() != "" && !known {
			all = append(all, e)
		}
	}
	for _, g := range r.Enums {
		if g.Name == group {
			for _, e := range g.Values {
				add(e)
			}
		}
	}
	for i, f := range slices.Concat(r.Versions, r.Extensions) {
		if !f.API.vulkan() || i >= len(r.Versions) && !wanted(f.Name) {
			continue
		}
		for _, e := range f.Values {
			if e.Extension == 0 {
				e.Extension, _ = strconv.Atoi(f.Number) // a core version has no such number, and never needs one
			}
			if e.Extends != "" && e.Extends == group {
				add(e)
			}
		}
	}
	return all
}
