# shellcheck shell=bash
# What the scripts here share.

# need COUNT "$@": prints the script's opening comment and stops, unless there are that many arguments.
need() {
  [[ $# -le $1 || ${2:-} == --help ]] || return 0
  sed -n '2,/^[^#]/s/^# \?//p' "$0" >&2
  exit 2
}

# property NAME TEXT: a word for gst-launch-1.0 in which the text stays text, whatever it holds.
property() {
  local text=${2//\\/\\\\}
  printf '%s="%s"' "$1" "${text//\"/\\\"}"
}

# launch VIDEO ELEMENT...: decodes a file or a URI into the elements. Without -q, gst-launch-1.0 would mix its own
# words into standard output; -e lets the elements finish their files after Ctrl-C.
launch() {
  local source=(filesrc "$(property location "$1")" ! decodebin)
  [[ $1 != *://* ]] || source=(uridecodebin "$(property uri "$1")")
  # jpegdec would drop most of a picture's colour samples, and small objects with them.
  export GST_PLUGIN_FEATURE_RANK=${GST_PLUGIN_FEATURE_RANK:-avdec_mjpeg:MAX}
  exec gst-launch-1.0 -q -e "${source[@]}" ! "${@:2}"
}
