#compdef stepdiff
# Completion for zsh. `--help=completion` prints the program's own tables, so this cannot drift.

local program=${words[1]/#\~\//$HOME/} name letter takes help action
local -a specs
local -i dashes=${words[(i)--]}

if ((CURRENT == 2)) || [[ $words[2] == help ]]; then
    specs=(${${(f)"$($program --help=completion 2>/dev/null)"}/$'\t'/:})
    [[ $PREFIX != -* ]] || specs=('--help:print the help' '--version:print the version')
    _describe command specs
    return
fi

# What follows -- is the job's own command line.
if ((dashes < CURRENT)); then
    shift $dashes words
    ((CURRENT -= dashes))
    _normal
    return
fi

shift words
((CURRENT--))
while IFS=$'\t' read -r name letter takes help; do
    case $takes in
    flag) action= ;;
    file) action=':file:_files' ;;
    text) action=':value: ' ;;
    *) action=":value:($takes)" ;;
    esac
    help="[${help//(#m)[][\\]/\\$MATCH}]"
    specs+=("*--$name${action:+=}$help$action")
    [[ $letter == - ]] || specs+=("*-$letter${action:++}$help$action")
done < <($program $words[1] --help=completion 2>/dev/null)
_arguments $specs '*:file:_files'
