// Lints the tests and the demo's controls. It is run from the repository's root, which holds both.

import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

export default defineConfig(js.configs.recommended, ts.configs.strictTypeChecked, {
  languageOptions: { parserOptions: { project: "tsconfig.json", tsconfigRootDir: import.meta.dirname } },
  rules: {
    // The compiler knows the browser's globals, and checks this better.
    "no-undef": "off",
    // Playwright reads a fixture's needs from its first parameter, which must be a pattern.
    "no-empty-pattern": ["error", { allowObjectPatternsAsParameters: true }],
    "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
    "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
  },
});
