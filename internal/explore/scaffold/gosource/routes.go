package gosource

import (
	"go/ast"
	"go/types"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// Route is a request that a program answers.
type Route struct {
	Method, Pattern string
	// Body is JSON that fits what the handler decodes, or "".
	Body string
	File string
}

// mount is a call that hands a function a router, or takes one from it, under a prefix.
type mount struct{ caller, prefix string }

// router collects the routes of a program, by the functions that add them.
type router struct {
	*Program
	routes []Route
	// owners has the function that adds each route.
	owners []string
	mounts map[string][]mount
}

// scope is a place in a function.
type scope struct {
	file, function string
	// prefixes are those of the routers in variables.
	prefixes map[string]string
}

// Routes knows net/http, and the routers in the styles of chi, gin, echo, fiber, gorilla and httprouter.
func (p *Program) Routes() (routes []Route) {
	r := &router{Program: p, mounts: map[string][]mount{}}
	for _, file := range p.files {
		for function := range all[*ast.FuncDecl](file) {
			r.walk(function, scope{p.paths[file], function.Name.Name, map[string]string{}})
		}
	}
	for i, route := range r.routes {
		for _, prefix := range r.prefixesOf(r.owners[i], 0) {
			whole := route
			whole.Pattern = strings.ReplaceAll(prefix+route.Pattern, "//", "/")
			if strings.HasPrefix(whole.Pattern, "/") {
				routes = append(routes, whole)
			}
		}
	}
	return routes
}

func (r *router) prefixesOf(function string, depth int) (prefixes []string) {
	if len(r.mounts[function]) == 0 || depth > deepest {
		return []string{""}
	}
	for _, m := range r.mounts[function] {
		for _, outer := range r.prefixesOf(m.caller, depth+1) {
			prefixes = append(prefixes, outer+m.prefix)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(prefixes)))
}

func (r *router) walk(root ast.Node, s scope) {
	ast.Inspect(root, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.AssignStmt:
			if prefix := r.prefixOf(n.Rhs[0], s); prefix != "" {
				s.prefixes[types.ExprString(n.Lhs[0])] = prefix
			}
		case *ast.CallExpr:
			return r.visit(n, s)
		}
		return true
	})
}

// prefixOf returns that of the router that an expression yields.
func (r *router) prefixOf(e ast.Expr, s scope) string {
	switch e := e.(type) {
	case *ast.Ident, *ast.SelectorExpr:
		return s.prefixes[types.ExprString(e)]
	case *ast.CallExpr:
		switch nameOf(e.Fun) {
		case "Group", "PathPrefix", "Route", "Mount":
			if prefix := strings.Trim(r.argument(e, 0), "/"); prefix != "" {
				return r.prefixOf(receiverOf(e), s) + "/" + prefix
			}
			return r.prefixOf(receiverOf(e), s)
		case "Subrouter", "With", "Use":
			return r.prefixOf(receiverOf(e), s)
		}
	}
	return ""
}

var (
	isMethod  = regexp.MustCompile(`^(GET|POST|PUT|PATCH|DELETE)$`)
	isHandles = regexp.MustCompile(`^(Handle|HandleFunc|Handler|HandlerFunc|Method|MethodFunc|Add)$`)
)

// visit reports whether the call's parts are yet to be visited.
func (r *router) visit(call *ast.CallExpr, s scope) bool {
	name, first := nameOf(call.Fun), r.argument(call, 0)
	inner, isChained := receiverOf(call).(*ast.CallExpr)
	switch {
	case len(call.Args) == 0:
	case name == "Route" || name == "Mount" || name == "Group":
		return r.nest(call, s)
	case name == "Methods" && isChained && len(inner.Args) > 1:
		r.add(inner, s, first, r.argument(inner, 0))
		return false
	case len(call.Args) > 1 && isMethod.MatchString(strings.ToUpper(name)):
		if _, isConstant := r.text(call.Args[0]); isConstant && (strings.HasPrefix(first, "/") || first == "" || name == strings.ToUpper(name)) {
			r.add(call, s, strings.ToUpper(name), first)
		}
	case len(call.Args) > 2 && isHandles.MatchString(name) && isMethod.MatchString(first):
		r.add(call, s, first, r.argument(call, 1))
	case len(call.Args) == 2 && strings.HasPrefix(name, "Handle") && strings.Contains(first, "/"):
		r.addPattern(call, s, first)
	default:
		for _, argument := range call.Args {
			if prefix := r.prefixOf(argument, s); prefix != "" {
				r.mounts[name] = append(r.mounts[name], mount{s.function, prefix})
			}
		}
	}
	return true
}

// nest follows a call that gives a prefix to the routes of a function.
func (r *router) nest(call *ast.CallExpr, s scope) bool {
	prefix := r.prefixOf(call, s)
	switch last := call.Args[len(call.Args)-1].(type) {
	case *ast.FuncLit:
		if parameters := last.Type.Params.List; len(parameters) == 1 && len(parameters[0].Names) == 1 {
			s.prefixes = maps.Clone(s.prefixes)
			s.prefixes[parameters[0].Names[0].Name] = prefix
			r.walk(last.Body, s)
			return false
		}
	case *ast.CallExpr:
		r.mounts[nameOf(last.Fun)] = append(r.mounts[nameOf(last.Fun)], mount{s.function, prefix})
	case *ast.Ident, *ast.SelectorExpr:
		r.mounts[nameOf(last)] = append(r.mounts[nameOf(last)], mount{s.function, prefix})
	}
	return true
}

// addPattern takes one of net/http. If it has no method, those count that the handler names.
func (r *router) addPattern(call *ast.CallExpr, s scope, pattern string) {
	if method, path, ok := strings.Cut(pattern, " "); ok {
		r.add(call, s, method, strings.TrimSpace(path))
		return
	}
	var methods []string
	handlers := r.handlersOf(call.Args[1], pattern)
	for e := range all[ast.Expr](handlers...) {
		if method, _ := r.text(e); isMethod.MatchString(method) && !slices.Contains(methods, method) {
			methods = append(methods, method)
		}
	}
	if methods == nil && r.bodyOf(handlers) != "" {
		methods = []string{http.MethodPost}
	} else if methods == nil {
		methods = []string{http.MethodGet}
	}
	if pattern != "/" && strings.HasSuffix(pattern, "/") { // The handler reads the rest of the path.
		pattern += "{id}"
	}
	for _, method := range methods {
		r.add(call, s, method, pattern)
	}
}

func (r *router) add(call *ast.CallExpr, s scope, method, pattern string) {
	if !isMethod.MatchString(method) {
		return
	}
	if pattern != "" {
		pattern = "/" + strings.TrimPrefix(pattern, "/")
	}
	route := Route{Method: method, Pattern: r.prefixOf(receiverOf(call), s) + pattern, File: s.file}
	if method != http.MethodGet && method != http.MethodDelete {
		route.Body = r.bodyOf(r.handlersOf(call.Args[len(call.Args)-1], s.file+route.Pattern))
		for generic := range all[*ast.IndexExpr](call) { // A middleware may decode it, and be told the type.
			if body := r.structOf(generic.Index); body != nil && route.Body == "" {
				route.Body = r.objectOf(body, 0)
			}
		}
	}
	r.routes, r.owners = append(r.routes, route), append(r.owners, s.function)
}
