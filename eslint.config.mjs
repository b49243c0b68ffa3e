// TypeScript finds unknown names and wrong types. These are the mistakes that it lets pass.

const RULES = `array-callback-return eqeqeq no-cond-assign no-console no-constant-binary-expression
  no-constant-condition no-dupe-else-if no-duplicate-imports no-empty no-eval no-new-func
  no-loss-of-precision no-misleading-character-class no-param-reassign no-script-url no-self-assign
  no-self-compare no-shadow no-sparse-arrays no-template-curly-in-string no-throw-literal
  no-unsafe-finally no-unused-expressions no-unused-private-class-members no-unused-vars
  no-useless-assignment no-useless-escape no-var prefer-const use-isnan`;

const PARSERS = `innerHTML outerHTML insertAdjacentHTML setHTMLUnsafe createContextualFragment
  parseFromString srcdoc write writeln`;

export default [
  {
    files: ["src/*/web/*.js"],
    rules: {
      ...Object.fromEntries(RULES.split(/\s+/).map((rule) => [rule, "error"])),
      "no-restricted-properties": [
        "error",
        ...PARSERS.split(/\s+/).map((property) => ({ property, message: "Text stays text." })),
      ],
    },
  },
];
