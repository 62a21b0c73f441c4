import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["**/uplot/", "**/morphdom/"] },
  js.configs.recommended,
  { languageOptions: { globals: globals.browser } },
];
