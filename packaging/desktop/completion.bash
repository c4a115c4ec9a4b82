# shellcheck shell=bash
# Completes warpglass and warpglass-gui. Commands, options and their choices come from --help.

_warpglass() {
    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} asked=("${COMP_WORDS[0]/#\~/$HOME}")
    local i help choices=
    for ((i = 1; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == -- ]]; then
            # The rest is the profiled program's.
            declare -F _command_offset >/dev/null && _command_offset $((i + 1))
            return 0
        fi
    done
    [[ ${asked[0]} == *-gui ]] || ((COMP_CWORD == 1)) || asked+=("${COMP_WORDS[1]}")
    help=$("${asked[@]}" --help 2>/dev/null) || return 0

    if [[ $word == -* ]]; then
        choices=$(grep -oE '^ +(-[a-z], ?)?--[a-z-]+' <<<"$help" | grep -oE -- '--[a-z-]+')
    elif [[ $previous =~ ^--[a-z-]+$ ]]; then
        # As in "{text,json}", "light|dark" or "One of wgp, folded".
        choices=$(grep -E -A1 -- "^ +(-[a-z], ?)?$previous " <<<"$help" | sed '2{/^ \+-/d}' | tr -s ' \n' ' ' |
            grep -oP '\{\K[a-z,]+(?=\})|\b[a-z]+(\|[a-z]+)+|(One of|Any of|page:) \K[a-z, ]+' | tr ',|' '  ')
    elif [[ ${asked[0]} != *-gui ]] && ((COMP_CWORD == 1)); then
        choices=$(awk 'listed && /^  [a-z]/ { print $1 } tolower($0) ~ /^subcommands/ { listed = 1 }' <<<"$help")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _warpglass warpglass warpglass-gui
