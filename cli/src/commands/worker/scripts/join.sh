sh -eu <<'JOIN'
export CHATTICUS_ENROLMENT_CODE=@CODE@
mkdir -p "$HOME/.local/share/@NAME@"
cd "$HOME/.local/share/@NAME@"
printf 'Authorization: Bearer %s' "$CHATTICUS_ENROLMENT_CODE" | curl -fsSL --retry 6 -H @- -o download @DOWNLOAD@ ||
  { echo "no download: after a 401, the code is used or expired, and \`worker enroll\` makes another"; exit 1; }
{ sha256sum download 2>/dev/null || shasum -a 256 download; } | grep -q @SHA256@ || { echo "the download is damaged"; exit 1; }
@STEPS@
JOIN
