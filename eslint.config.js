import js from '@eslint/js';
import stylistic from '@stylistic/eslint-plugin';
import globals from 'globals';

export default [
  js.configs.recommended,
  {
    plugins: {stylistic},
    languageOptions: {sourceType: 'script', globals: {...globals.browser, Chart: 'readonly'}},
    rules: {
      'eqeqeq': 'error',
      'no-restricted-properties': ['error', {property: 'innerHTML'}, {property: 'insertAdjacentHTML'}],
      'no-shadow': 'error',
      'no-var': 'error',
      'prefer-const': 'error',
      'stylistic/max-len': ['error', 120],
      'stylistic/semi': 'error',
    },
  },
];
