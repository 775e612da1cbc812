// Paths are relative to the repository's root, where e2e/lint runs ESLint.
import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/", "**/.venv/"] },
  js.configs.recommended,
  { files: ["**/*.mjs"], languageOptions: { globals: globals.node } },
  { files: ["examples/**/*.js"], languageOptions: { globals: globals.browser } },
];
