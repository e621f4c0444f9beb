package gosource

import (
	"cmp"
	"go/ast"
	"go/token"
	"regexp"
	"slices"
	"strings"
)

// Setting is a variable or a flag that a program reads.
type Setting struct {
	Name, Default string
	IsRequired    bool
	// IsGlobal tells that a flag comes before any subcommand.
	IsGlobal bool
}

var (
	variableName = regexp.MustCompile(`^[A-Z][A-Z\d_]+$`)
	readsEnv     = regexp.MustCompile(`(?i)env|^(must|require|lookup|get)(get)?(string|str|int|or\w*|default)?$|^(string|int)$`)
	insists      = regexp.MustCompile(`(?i)must|require`)
)

// Variables returns those of the environment, each once.
func (p *Program) Variables() (settings []Setting) {
	for _, s := range slices.Concat(p.variablesInCalls(), p.variablesInTags(), p.variablesOfViper()) {
		if at := slices.IndexFunc(settings, func(earlier Setting) bool { return earlier.Name == s.Name }); at >= 0 {
			settings[at].Default = cmp.Or(settings[at].Default, s.Default)
		} else if variableName.MatchString(s.Name) {
			settings = append(settings, s)
		}
	}
	return settings
}

func (p *Program) variablesInCalls() (settings []Setting) {
	for call := range all[*ast.CallExpr](p.roots()...) {
		switch name := nameOf(call.Fun); {
		case name == "Or" && len(call.Args) > 1:
			settings = append(settings, Setting{Name: p.variableIn(call.Args[0]), Default: p.argument(call, len(call.Args)-1)})
		case name == "BindEnv", name == "EnvVars":
			settings = append(settings, Setting{Name: p.argument(call, len(call.Args)/2)})
		case name == "Run" && len(call.Args) == 0 && p.Imports(gin):
			settings = append(settings, Setting{Name: "PORT", Default: "8080"})
		case readsEnv.MatchString(name) && name != "Setenv":
			settings = append(settings, Setting{Name: p.argument(call, 0), Default: p.argument(call, 1), IsRequired: insists.MatchString(name)})
		}
	}
	for block := range all[*ast.BlockStmt](p.roots()...) {
		for i := 1; i < len(block.List); i++ {
			settings = append(settings, p.defaultAfter(block.List[i-1], block.List[i]))
		}
	}
	return settings
}

var gin = regexp.MustCompile(`/gin$`)

func (p *Program) variableIn(e ast.Expr) string {
	if call, ok := e.(*ast.CallExpr); ok && readsEnv.MatchString(nameOf(call.Fun)) {
		return p.argument(call, 0)
	}
	return ""
}

// defaultAfter knows a read that is followed by an if, which assigns a constant instead.
func (p *Program) defaultAfter(first, second ast.Stmt) Setting {
	read, isRead := first.(*ast.AssignStmt)
	if check, isCheck := second.(*ast.IfStmt); isRead && isCheck {
		for fallback := range all[*ast.AssignStmt](check.Body) {
			if value, ok := p.text(fallback.Rhs[0]); ok && nameOf(fallback.Lhs[0]) == nameOf(read.Lhs[0]) {
				return Setting{Name: p.variableIn(read.Rhs[0]), Default: value}
			}
		}
	}
	return Setting{}
}

// variablesInTags starts at each struct that is no part of another, since a part takes its prefix from there.
func (p *Program) variablesInTags() (settings []Setting) {
	var t tagReader
	for call := range all[*ast.CallExpr](p.roots()...) {
		if nameOf(receiverOf(call)) == "envconfig" && strings.HasSuffix(nameOf(call.Fun), "Process") && len(call.Args) == 2 {
			_, isNamed := p.text(call.Args[0])
			t.namesFields = isNamed
			if p.argument(call, 0) != "" {
				t.prefix = strings.ToUpper(p.argument(call, 0)) + "_"
			}
		}
	}
	isPart := map[*ast.StructType]bool{}
	for s := range all[*ast.StructType](p.roots()...) {
		for _, field := range s.Fields.List {
			if tagOf(field) != "" || t.namesFields && isConfig.MatchString(p.typeNames[s]) {
				isPart[p.structOf(field.Type)] = true
			}
		}
	}
	for s := range all[*ast.StructType](p.roots()...) {
		if !isPart[s] {
			root := tagReader{t.prefix, t.namesFields && isConfig.MatchString(p.typeNames[s])}
			settings = append(settings, root.read(p, s, 0)...)
		}
	}
	return settings
}

var isConfig = regexp.MustCompile(`(?i)conf|cfg|settings|spec|env|options`)

type tagReader struct {
	prefix string
	// namesFields tells that a field with no tag is read by its own name, as envconfig does.
	namesFields bool
}

// deepest bounds the nesting of structs, which may be a circle.
const deepest = 3

var wordStart = regexp.MustCompile(`([a-z\d])([A-Z])|([A-Z])([A-Z][a-z])`)

func (t tagReader) read(p *Program, s *ast.StructType, depth int) (settings []Setting) {
	for _, field := range s.Fields.List {
		tag := tagOf(field)
		name, options, _ := strings.Cut(cmp.Or(tag.Get("env"), strings.ToUpper(tag.Get("envconfig")), tag.Get("mapstructure")), ",")
		if name == "" && t.namesFields && len(field.Names) > 0 {
			name = field.Names[0].Name
			if tag.Get("split_words") == "true" {
				name = wordStart.ReplaceAllString(name, "$1${3}_$2$4")
			}
			name = strings.ToUpper(name)
		}
		if part := p.structOf(field.Type); part != nil && depth < deepest {
			prefix := cmp.Or(tag.Get("envPrefix"), tag.Get("env-prefix"), optionIn(options, "prefix"))
			if t.namesFields && name != "" {
				prefix = name + "_"
			}
			settings = append(settings, tagReader{t.prefix + prefix, t.namesFields}.read(p, part, depth+1)...)
		} else if name != "" {
			settings = append(settings, Setting{
				Name: t.prefix + name, Default: cmp.Or(tag.Get("envDefault"), tag.Get("env-default"), tag.Get("default"), optionIn(options, "default")),
				IsRequired: strings.Contains(options, "required") || strings.Contains(options, "notEmpty") || cmp.Or(tag.Get("required"), tag.Get("env-required")) == "true",
			})
		}
	}
	return settings
}

func optionIn(options, name string) string {
	_, rest, _ := strings.Cut(options, name+"=")
	value, _, _ := strings.Cut(rest, ",")
	return value
}

var (
	automaticEnv = regexp.MustCompile(`^AutomaticEnv$`)
	readsKey     = regexp.MustCompile(`^(SetDefault|GetString|GetInt|GetStringSlice|BindEnv)$`)
)

var viper = regexp.MustCompile(`/spf13/viper$`)

// IgnoresEnvironment reports whether it has viper read its settings, and from a file alone.
func (p *Program) IgnoresEnvironment() bool {
	return p.Imports(viper) && !p.Calls(regexp.MustCompile(`^(AutomaticEnv|BindEnv|Getenv|LookupEnv)$`))
}

// variablesOfViper returns those that stand for its keys.
func (p *Program) variablesOfViper() (settings []Setting) {
	if !p.Calls(automaticEnv) {
		return nil
	}
	var prefix string
	for s := range all[*ast.StructType](p.roots()...) {
		if isConfig.MatchString(p.typeNames[s]) && !p.isPartOfAnother(s) {
			settings = append(settings, p.keysOf(s, "", 0)...)
		}
	}
	for call := range all[*ast.CallExpr](p.roots()...) {
		if name := nameOf(call.Fun); name == "SetEnvPrefix" {
			prefix = p.argument(call, 0) + "_"
		} else if readsKey.MatchString(name) && p.argument(call, 0) != "" {
			settings = append(settings, Setting{Name: p.argument(call, 0), Default: p.argument(call, 1)})
		}
	}
	for i := range settings {
		settings[i].Name = strings.ToUpper(strings.NewReplacer(".", "_", "-", "_").Replace(prefix + settings[i].Name))
	}
	return settings
}

// keysOf returns those from which viper fills a struct.
func (p *Program) keysOf(s *ast.StructType, prefix string, depth int) (keys []Setting) {
	for _, field := range s.Fields.List {
		key, _, _ := strings.Cut(tagOf(field).Get("mapstructure"), ",")
		if key == "" && len(field.Names) > 0 {
			key = field.Names[0].Name
		}
		if part := p.structOf(field.Type); part != nil && depth < deepest {
			keys = append(keys, p.keysOf(part, strings.TrimPrefix(prefix+key+".", "."), depth+1)...)
		} else {
			keys = append(keys, Setting{Name: prefix + key})
		}
	}
	return keys
}

func (p *Program) isPartOfAnother(s *ast.StructType) bool {
	for other := range all[*ast.StructType](p.roots()...) {
		if isConfig.MatchString(p.typeNames[other]) && slices.ContainsFunc(other.Fields.List, func(field *ast.Field) bool { return p.structOf(field.Type) == s }) {
			return true
		}
	}
	return false
}

var (
	definesFlag = regexp.MustCompile(`^(?:String|StringSlice|Int|Int64|Uint|Uint16)(Var)?(P)?$`)
	flagSet     = regexp.MustCompile(`(?i)flag|^(fs|f|set)$|cmd$`)
	flagName    = regexp.MustCompile(`^[a-z][\w.-]*$`)
)

// Flags returns those that take a value.
func (p *Program) Flags() (flags []Setting) {
	for call := range all[*ast.CallExpr](p.roots()...) {
		m, set := definesFlag.FindStringSubmatch(nameOf(call.Fun)), receiverOf(call)
		if getter, ok := set.(*ast.CallExpr); ok {
			set = getter.Fun
		}
		if m == nil || !flagSet.MatchString(nameOf(set)) || len(call.Args) < 3 {
			continue
		}
		at := min(1, len(m[1]))
		flags = append(flags, Setting{Name: p.argument(call, at), Default: p.argument(call, at+1+len(m[2])), IsGlobal: nameOf(set) == "flag"})
	}
	for literal := range all[*ast.CompositeLit](p.roots()...) {
		if kind := nameOf(literal.Type); kind == "StringFlag" || kind == "IntFlag" {
			name, _ := p.text(fieldOf(literal, "Name"))
			value, _ := p.text(fieldOf(literal, "Value"))
			flags = append(flags, Setting{Name: name, Default: value})
		}
	}
	return slices.DeleteFunc(flags, func(flag Setting) bool { return !flagName.MatchString(flag.Name) })
}

// Subcommands returns the words that its arguments are compared with, and those of a library's commands.
func (p *Program) Subcommands() (words []string) {
	add := func(e ast.Expr) {
		if text, ok := p.text(e); ok && text != "" {
			word, _, _ := strings.Cut(text, " ")
			words = append(words, word)
		}
	}
	var commands []ast.Expr
	for literal := range all[*ast.CompositeLit](p.roots()...) {
		if nameOf(literal.Type) == "Command" || literal.Type == nil && fieldOf(literal, "Action") != nil {
			commands = append(commands, cmp.Or(fieldOf(literal, "Use"), fieldOf(literal, "Name")))
		}
	}
	if len(commands) > 1 { // A single one is the program itself.
		for _, command := range commands {
			add(command)
		}
	}
	for comparison := range all[*ast.BinaryExpr](p.roots()...) {
		if (comparison.Op == token.EQL || comparison.Op == token.NEQ) && isArgument(comparison.X) {
			add(comparison.Y)
		}
	}
	for choice := range all[*ast.SwitchStmt](p.roots()...) {
		for clause := range all[*ast.CaseClause](choice.Body) {
			if len(clause.List) > 0 && isArgument(choice.Tag) {
				add(clause.List[0])
			}
		}
	}
	return words
}

var argumentName = regexp.MustCompile(`(?i)^(args?|argv|cmd|(sub)?command|sub|direction)$`)

func isArgument(e ast.Expr) bool {
	if call, ok := e.(*ast.CallExpr); ok {
		e = call.Fun
	}
	return argumentName.MatchString(nameOf(e))
}
