# shellcheck shell=bash
# Completion for bash. `--help=completion` prints the program's own tables, so this cannot drift.

_stepdiff_options()
{
    local program=$1 word=$2 previous=$3 name letter takes options=()
    while IFS=$'\t' read -r name letter takes _; do
        options+=("--$name")
        [[ $takes != flag && ($previous == "--$name" || $previous == "-$letter") ]] || continue
        case $takes in
        file) ;;
        text) compopt +o default ;;
        *) compopt +o default && mapfile -t COMPREPLY < <(compgen -W "$takes" -- "$word") ;;
        esac
        return
    done < <("$program" "${COMP_WORDS[1]}" --help=completion 2>/dev/null)
    [[ $word != -* ]] || mapfile -t COMPREPLY < <(compgen -W "${options[*]}" -- "$word")
}

_stepdiff()
{
    local program=${1/#\~\//$HOME/} word=$2 previous=$3 i
    COMPREPLY=()
    if ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]} == help ]]; then
        local words
        words=$("$program" --help=completion 2>/dev/null | cut -f 1)
        [[ $word != -* ]] || words='--help --version'
        mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
        return
    fi
    # What follows -- is the job's own command line.
    for ((i = 2; i < COMP_CWORD; i++)); do
        [[ ${COMP_WORDS[i]} == -- ]] || continue
        if declare -F _command_offset >/dev/null; then
            _command_offset $((i + 1))
        elif ((i + 1 == COMP_CWORD)); then
            mapfile -t COMPREPLY < <(compgen -c -- "$word")
        fi
        return
    done
    # Bash splits --format=json into three words.
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    _stepdiff_options "$program" "$word" "$previous"
}

complete -o default -F _stepdiff stepdiff
