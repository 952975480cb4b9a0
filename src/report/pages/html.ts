/** A whole page. Users' text reaches it only inside the JSON, from which the script makes text nodes. */
export function pageHtml(data: object, script: string): string {
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<title>fabricsim</title>
</head>
<body>
<script type="application/json" id="data">${JSON.stringify(data).replaceAll("<", "\\u003c")}</script>
<script>${script}</script>
</body>
</html>
`;
}
