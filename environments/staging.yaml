# yaml-language-server: $schema=schema.json
account: "210987654321"
region: us-east-1

# domain: { name: chat.example.com, hosted_zone_id: Z0123456789 }

# Cheapest first. A `fallback` serves only when the others fail, as Claude does in many new accounts, and
# `chatticusctl doctor` tries each. A `global.` profile may serve a request from any AWS region. Prices are those of the US.
models:
  - name: haiku
    provider: bedrock
    model: global.anthropic.claude-haiku-5-5
    usd_per_million: { input: 0.1, cached: 0.01, output: 0.5, long_prompt: { over_tokens: 100000, times: 5 } }
    images: true
    extra: { thinking: { type: disabled } }
  - name: nova
    provider: bedrock
    model: global.amazon.nova-2-lite-v1:0
    usd_per_million: { input: 0.3, cached: 0.075, output: 2.5 }
    images: true
    fallback: true
  - name: nova-in-region
    provider: bedrock
    model: amazon.nova-lite-v1:0
    usd_per_million: { input: 0.06, cached: 0.015, output: 0.24 }
    images: true
    fallback: true

tenants:
  - id: home
    owner: "owner@example.com"
