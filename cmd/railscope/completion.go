package main

import (
	"slices"
	"strings"
	"text/template"

	"github.com/alecthomas/kong"
)

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (c completionCommand) Run(parsed *kong.Context, env *environment) error {
	script := template.New(c.Shell).Funcs(template.FuncMap{"join": strings.Join})
	return template.Must(script.Parse(completionScripts[c.Shell])).Execute(env.stdout, completionsOf(parsed.Model.Node, "railscope"))
}

// A completion is what may follow one command. Where it offers nothing, the shell offers files.
type completion struct {
	Command      string
	Words, Flags []string
	// Values has the choices of each flag that takes a value, if they are known.
	Values map[string][]string
}

func completionsOf(node *kong.Node, command string) []completion {
	own := completion{Command: command, Values: map[string][]string{}}
	for _, flag := range slices.Concat(node.AllFlags(true)...) {
		own.Flags = append(own.Flags, "--"+flag.Name)
		if !flag.IsBool() {
			own.Values["--"+flag.Name] = choicesOf(flag.Value)
		}
	}
	for _, argument := range node.Positional {
		own.Words = append(own.Words, choicesOf(argument)...)
	}
	var below []completion
	for _, child := range node.Children {
		if !child.Hidden {
			own.Words = append(own.Words, child.Name)
			below = append(below, completionsOf(child, command+" "+child.Name)...)
		}
	}
	return append(below, own)
}

func choicesOf(value *kong.Value) []string {
	return strings.Fields(strings.ReplaceAll(value.Enum, ",", " "))
}

// offers is a shell function, the same in bash and zsh. It is given the word at hand and those before it.
const offers = `_railscope_offers() {
  local current=$1 command=railscope word previous
  shift
  for word in "$@"; do
    case "$command $word" in
{{- range .}}
      '{{.Command}}') command="$command $word" ;;
{{- end}}
    esac
    [ "$word" = = ] || previous=$word
  done
  case "$command:$previous:$current" in
{{- range .}}{{$command := .Command}}
{{- range $flag, $choices := .Values}}
    '{{$command}}:{{$flag}}:'*) echo '{{join $choices " "}}' ;;
{{- end}}
    '{{$command}}:'*:-*) echo '{{join .Flags " "}}' ;;
    '{{$command}}:'*) echo '{{join .Words " "}}' ;;
{{- end}}
  esac
}
`

var completionScripts = map[string]string{
	"bash": offers + `
_railscope() {
  COMPREPLY=($(compgen -W "$(_railscope_offers "$2" "${COMP_WORDS[@]:1:COMP_CWORD-1}")" -- "$2"))
}
complete -o default -F _railscope railscope
`,
	"zsh": "#compdef railscope\n" + offers + `
_railscope() {
  compadd -- $(_railscope_offers "$PREFIX" "${(@)words[2,CURRENT-1]}") || _files
}
if [ "$funcstack[1]" = _railscope ]; then _railscope; else compdef _railscope railscope; fi
`,
	"fish": `function __railscope_at
    set -l command railscope
    for word in (commandline -opc)
        contains -- "$command $word"{{range .}} '{{.Command}}'{{end}}; and set command "$command $word"
    end
    test "$command" = "$argv"
end
{{range .}}{{$own := .}}{{$complete := printf "complete -c railscope -n '__railscope_at %s'" .Command}}
{{- with .Words}}{{$complete}} -f -a '{{join . " "}}'
{{end}}
{{- range .Flags}}{{$complete}} -l {{slice . 2}}{{with index $own.Values .}} -x -a '{{join . " "}}'{{end}}
{{end}}
{{- range $flag, $choices := .Values}}{{if not $choices}}{{$complete}} -l {{slice $flag 2}} -r -F
{{end}}{{end}}
{{- end}}`,
}
