# Commands, flags and their values come from --help, and ctl's words from the running server.
_moonwire() {
  local program=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} choices=() index where=() words=() takes=
  if [[ $previous =~ ^--[a-z-]+$ ]]; then
    takes=$("$program" "$command" --help 2>/dev/null | sed -n "s/.*\[$previous \([^]]*\)\].*/\1/p")
  fi
  if [ "$COMP_CWORD" = 1 ]; then
    mapfile -t choices < <("$program" --help | sed -n '/^Commands:/,$s/^   \([a-z][a-z-]*\).*/\1/p')
  elif [[ $takes == *'|'* ]]; then
    IFS='|' read -ra choices <<<"$takes"
  elif [ -n "$takes" ]; then
    return # bash offers the names of files
  elif [[ $word == -* ]]; then
    mapfile -t choices < <("$program" "$command" --help 2>/dev/null | grep -o -- '--[a-z-]\+' | sort -u)
  elif [[ $command == serve || $command == host ]]; then
    for index in mods/*/mod.lua "$(dirname "$(command -v "$program")")"/../share/moonwire/mods/*/mod.lua; do
      [ -f "$index" ] && choices+=("$(basename "${index%/*}")")
    done
  elif [ "$command" = ctl ]; then
    for ((index = 2; index < COMP_CWORD; index++)); do
      case ${COMP_WORDS[index]} in
      --data | --config) where+=("${COMP_WORDS[index]}" "${COMP_WORDS[++index]}") ;;
      -*) ;;
      *) words+=("${COMP_WORDS[index]}") ;;
      esac
    done
    mapfile -t choices < <("$program" ctl "${where[@]}" complete "${words[@]}" "$word" 2>/dev/null)
  fi
  # Not compgen -W, which would expand a player's name.
  for index in "${choices[@]}"; do
    [[ -n $index && $index == "$word"* ]] && COMPREPLY+=("$(printf %q "$index")")
  done
}

complete -o default -F _moonwire moonwire
