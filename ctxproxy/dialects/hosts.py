"""Which hosts serve models, and which key belongs to each."""

import re

BASE_URL_VARIABLES = (
    "ANTHROPIC_BASE_URL",
    "ANTHROPIC_BEDROCK_BASE_URL",
    "ANTHROPIC_FOUNDRY_BASE_URL",
    "ANTHROPIC_VERTEX_BASE_URL",
    "OPENAI_BASE_URL",
    "OPENAI_API_BASE",
    "AZURE_OPENAI_ENDPOINT",
    "AZURE_API_BASE",
    "GOOGLE_GEMINI_BASE_URL",
    "GOOGLE_VERTEX_BASE_URL",
    "GEMINI_API_BASE",
    "CODE_ASSIST_ENDPOINT",
    "OPENROUTER_BASE_URL",
    "GROQ_BASE_URL",
    "DEEPSEEK_API_BASE",
    "OLLAMA_HOST",
    "OLLAMA_BASE_URL",
    "OLLAMA_API_BASE",
    "HOSTED_VLLM_API_BASE",
    "LM_STUDIO_API_BASE",
)

_LABEL = r"[a-z0-9-]+"
# Not any label: a bucket named "bedrock-runtime" is served from bedrock-runtime.s3.amazonaws.com.
_AWS_REGION = r"[a-z]{2}(-[a-z]+)+-\d+"
_AZURE = rf"{_LABEL}\.(openai|services\.ai|cognitiveservices)\.azure\.com"
_VERTEX = rf"({_LABEL}-)?aiplatform\.googleapis\.com|aiplatform\.{_LABEL}\.rep\.googleapis\.com"

_KEY_VARIABLES: dict[str, tuple[str, ...]] = {
    r"api\.anthropic\.com": ("ANTHROPIC_API_KEY",),
    r"([a-z]{2}\.)?api\.openai\.com": ("OPENAI_API_KEY", "CODEX_API_KEY"),
    r"generativelanguage\.googleapis\.com": ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    _VERTEX: ("GOOGLE_API_KEY",),
    _AZURE: ("AZURE_OPENAI_API_KEY", "AZURE_API_KEY", "ANTHROPIC_FOUNDRY_API_KEY"),
    rf"bedrock-runtime(-fips)?\.{_AWS_REGION}\.amazonaws\.com": ("AWS_BEARER_TOKEN_BEDROCK",),
    rf"bedrock-mantle\.{_AWS_REGION}\.api\.aws": ("AWS_BEARER_TOKEN_BEDROCK",),
    rf"aws-external-anthropic\.{_AWS_REGION}\.api\.aws": ("ANTHROPIC_AWS_API_KEY",),
    r"openrouter\.ai": ("OPENROUTER_API_KEY",),
    r"api\.deepseek\.com": ("DEEPSEEK_API_KEY",),
    r"api\.groq\.com": ("GROQ_API_KEY",),
    r"api\.mistral\.ai": ("MISTRAL_API_KEY",),
    r"codestral\.mistral\.ai": ("CODESTRAL_API_KEY",),
    r"api\.x\.ai": ("XAI_API_KEY",),
    r"api\.cerebras\.ai": ("CEREBRAS_API_KEY",),
    r"api\.z\.ai": ("ZAI_API_KEY",),
    r"ollama\.com": ("OLLAMA_API_KEY",),
    r"api\.together\.(xyz|ai)": ("TOGETHER_API_KEY",),
    r"api\.fireworks\.ai": ("FIREWORKS_API_KEY",),
    r"api\.moonshot\.(ai|cn)": ("MOONSHOT_API_KEY", "MOONSHOTAI_API_KEY"),
    r"api\.minimax\.io": ("MINIMAX_API_KEY",),
    r"api\.inference\.crusoecloud\.com": ("CRUSOE_API_KEY",),
    r"router\.huggingface\.co": ("HF_TOKEN",),
    r"ai-gateway\.vercel\.sh": ("AI_GATEWAY_API_KEY", "VERCEL_AI_GATEWAY_API_KEY"),
    r"opencode\.ai": ("OPENCODE_API_KEY",),
    r"api\.perplexity\.ai": ("PERPLEXITY_API_KEY",),
    r"integrate\.api\.nvidia\.com": ("NVIDIA_API_KEY",),
    r"api\.sambanova\.ai": ("SAMBANOVA_API_KEY",),
    r"api\.(studio|tokenfactory)\.nebius\.(com|ai)": ("NEBIUS_API_KEY",),
    r"oai\.endpoints\.kepler\.ai\.cloud\.ovh\.net": ("OVHCLOUD_API_KEY",),
    r"dashscope(-intl|-us)?\.aliyuncs\.com": ("DASHSCOPE_API_KEY", "ALIBABA_API_KEY"),
    r"[a-z]{2}\.inference\.heroku\.com": ("HEROKU_INFERENCE_KEY",),
    r"models\.github\.ai": ("GITHUB_API_KEY",),
    r"gateway(-[a-z]{2})?\.pydantic\.dev": ("PYDANTIC_AI_GATEWAY_API_KEY",),
    # These take a sign-in, never a key.
    r"chatgpt\.com": (),
    r"(daily-)?cloudcode-pa\.googleapis\.com": (),
    rf"api\.({_LABEL}\.)?githubcopilot\.com": (),
}


def is_model_host(host: str) -> bool:
    return any(_matches(pattern, host) for pattern in _KEY_VARIABLES)


def key_variables(host: str) -> tuple[str, ...]:
    """Empty for a host that we do not know: a key may go only to its own provider."""
    return next((names for pattern, names in _KEY_VARIABLES.items() if _matches(pattern, host)), ())


def key_headers(host: str, path: str, key: str) -> dict[str, str]:
    """The headers that present an API key to this endpoint."""
    route = path.partition("?")[0]
    if route.endswith(("/messages", "/messages/count_tokens")) and not _matches(r"openrouter\.ai", host):
        return {"x-api-key": key}
    if route.endswith((":generateContent", ":streamGenerateContent", ":countTokens")):
        return {"x-goog-api-key": key}
    if _matches(_AZURE, host):
        return {"api-key": key}
    return {"authorization": f"Bearer {key}"}


def _matches(pattern: str, host: str) -> bool:
    return re.fullmatch(pattern, host.lower().removesuffix(".")) is not None
