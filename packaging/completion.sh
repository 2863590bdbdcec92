# shellcheck shell=bash
# Bash completion for the blktape programs. The words come from their --help and their messages.

_blktape() {
	local program=$1 word=$2 before=$3 reports='' report='' words='' help option=$3

	if [[ $program == *analyze || $program == *blktape ]]; then
		reports=$("${program%-analyze}-analyze" --help | sed -n '/^Reports/,/^$/s/^  \([a-z]*\) .*/\1/p')
		[[ $program == *blktape ]] && reports+=$'\nrecord\nparse\nconvert\nreplay\nanalyze'
		report=$(printf '%s\n' "${COMP_WORDS[@]:0:COMP_CWORD}" | grep -m1 -xF -- "$reports")
	fi
	if [[ $program == *blktape && $report =~ ^(record|parse|convert|replay|analyze)$ ]]; then
		_blktape "$program-$report" "$word" "$before"
		return
	fi
	help=$("$program" ${report:+"$report"} --help)
	# Bash makes three words of --option=value.
	[[ $before == = ]] && option=${COMP_WORDS[COMP_CWORD - 2]}

	if [[ $word == -* ]]; then
		words=$(sed -nE 's/^ {2,6}(-., )?(--[a-z0-9-]+).*/\2/p' <<<"$help")
	elif [[ $program == *record && $word != /* && ($option == -d || $option == --dev) ]]; then
		words=$(ls /sys/class/block)
	elif [[ $option == --[a-z]* && ($before == = || $help == *" $option="*) ]]; then
		# A wrong value lists the right ones, and --help keeps the program from running.
		words=$("$program" ${report:+"$report"} "$option=?" --help 2>&1 | sed -nE 's/.* takes one of ([^;]*);.*/\1/p' | tr -d ,)
	elif [[ -z $report ]]; then
		words=$reports
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
	# A file may be meant too, unless this is where the report's name usually goes.
	[[ $words == "$reports" ]] && ((COMP_CWORD > 1)) && compgen -f -- "$word" >/dev/null && COMPREPLY=()
	return 0
}

complete -o default -F _blktape blktape blktape-{record,parse,analyze,convert,replay}
