package wire

// MaxClientTools is how many tools OpenAI and VS Code take in one request.
const MaxClientTools = 128
