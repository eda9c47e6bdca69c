import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  {
    files: ["tools/command/page/*.js"],
    languageOptions: { sourceType: "script", globals: globals.browser },
    rules: {
      // The scripts share one scope, which tsc sees whole and ESLint does not.
      "no-undef": "off",
      "no-unused-vars": ["error", { vars: "local" }],
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "Names come from the recording, and must stay text.",
        })),
      ],
    },
  },
  {
    // Tests also hold functions that run in the page, and use its globals.
    files: ["tests/page/*.js"],
    languageOptions: {
      globals: { ...globals.node, ...globals.browser, debrief: "readonly", Steps: "readonly" },
    },
  },
];
