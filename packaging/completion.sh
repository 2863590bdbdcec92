# shellcheck shell=bash
# Bash completion for the blktape programs. The words come from their --help and their messages.

_blktape() {
	local program=$1 word=$2 before=$3 reports='' report='' words=''

	# Bash makes three words of --option=value.
	[[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]}
	if [[ $program == *analyze ]]; then
		reports=$("$program" --help | sed -n '/^Reports/,/^$/s/^  \([a-z]*\) .*/\1/p')
		((COMP_CWORD > 1)) && report=$(grep -xF -- "${COMP_WORDS[1]}" <<<"$reports")
	fi
	if [[ $word == -* ]]; then
		words=$("$program" ${report:+"$report"} --help | sed -nE 's/^ {2,6}(-., )?(--[a-z0-9-]+).*/\2/p')
	elif [[ $program == *record && $word != /* && ($before == -d || $before == --dev) ]]; then
		words=$(ls /sys/class/block)
	elif ((COMP_CWORD == 1)); then
		words=$reports
	elif [[ $before == --[a-z]* ]]; then
		# A wrong value lists the right ones, and --help keeps the program from running.
		words=$("$program" ${report:+"$report"} "$before=?" --help 2>&1 | sed -nE 's/.* takes one of ([^;]*);.*/\1/p' | tr -d ,)
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _blktape blktape-{record,parse,analyze,convert,replay}
