//! Amazon Bedrock, through ConverseStream. IAM lets us in, so there is no key.

use std::collections::BTreeMap;
use std::time::Duration;

use aws_config::SdkConfig;
use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_sdk_bedrockruntime::config::StalledStreamProtectionConfig;
use aws_sdk_bedrockruntime::error::{BuildError, ProvideErrorMetadata, SdkError};
use aws_sdk_bedrockruntime::types::{
    CachePointBlock, CachePointType, ContentBlock, ContentBlockDelta, ContentBlockStart, ConversationRole,
    ConverseStreamOutput, ImageBlock, ImageSource, InferenceConfiguration, Message, StopReason, SystemContentBlock,
    Tool, ToolConfiguration, ToolInputSchema, ToolResultBlock, ToolResultContentBlock, ToolSpecification, ToolUseBlock,
};
use aws_smithy_types::error::display::DisplayErrorContext;
use aws_smithy_types::{Document, Number};
use chatticus_models::{Cause, Ending, Failure, Listener, Piece};
use chatticus_protocol::model::{self, Call, Part, Prompt, Tokens};
use chatticus_protocol::settings::Model;
use serde_json::Value;

/// Words of Bedrock's refusals, what each comes to, and what to do about it. The first that matches counts.
#[rustfmt::skip]
const REFUSALS: [(&str, Cause, &str); 15] = [
    ("not available for this account", Cause::Unconfigured, "AWS does not offer this model to this account: name an older one, or Amazon's Nova"),
    ("marked by provider as legacy", Cause::Unconfigured, "the model takes no new accounts: choose a current one"),
    ("end of its life", Cause::Unconfigured, "the model is retired: choose a current one"),
    ("use case details", Cause::Unconfigured, "Anthropic wants a first-use form, once for each account: open the model in the Bedrock console, fill it in, and wait 15 minutes"),
    ("invalid_payment_instrument", Cause::Exhausted, "the model is sold through AWS Marketplace, which needs a valid payment method on the account"),
    ("aws-marketplace:", Cause::Unconfigured, "the account must subscribe to the model once: run `chatticusctl doctor` as somebody who has aws-marketplace:Subscribe, Unsubscribe and ViewSubscriptions"),
    ("marketplace subscription", Cause::Unconfigured, "the account's Marketplace subscription is not ready: wait a few minutes, and run `chatticusctl doctor` again"),
    ("tokens per day", Cause::Exhausted, "the daily quota is spent, and a new account's can be zero: ask for more under Service Quotas, Amazon Bedrock, or through AWS Support"),
    ("operation not allowed", Cause::Unconfigured, "AWS has not opened Bedrock to this account yet: ask AWS Support to verify it"),
    ("being verified", Cause::Unconfigured, "AWS is still verifying this account: try again in a few hours"),
    ("on-demand throughput", Cause::Unconfigured, "this model is served only through an inference profile: put `global.`, `us.` or `eu.` before its id"),
    ("model identifier is invalid", Cause::Unconfigured, "this region has no model of that id: `aws bedrock list-inference-profiles` lists those that it has"),
    ("unsupported countries", Cause::Unconfigured, "the model's maker does not serve this account's country: choose another model"),
    ("service control policy", Cause::Unconfigured, "a service control policy denies it, perhaps in a region that the profile routes to: choose a model that runs in this region, or ask the organization's administrator"),
    ("not authorized to perform", Cause::Unconfigured, "the caller needs bedrock:InvokeModelWithResponseStream on the profile and on its foundation models"),
];

pub async fn answer(
    aws: &SdkConfig,
    model: &Model,
    prompt: &Prompt,
    listener: Listener<'_>,
) -> Result<Ending, Failure> {
    // A model may think in silence for longer than any other call of ours takes. The caller has the timeout, and retries.
    let mut config = aws_sdk_bedrockruntime::config::Builder::from(aws)
        .timeout_config(
            TimeoutConfig::builder()
                .connect_timeout(Duration::from_secs(5))
                .disable_operation_attempt_timeout()
                .build(),
        )
        .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
        .retry_config(RetryConfig::disabled());
    if let Some(url) = &model.base_url {
        config = config.endpoint_url(url);
    }
    let Request { system, messages, tools } =
        request(prompt, &model.model).map_err(|error| Failure::new(Cause::Rejected, error))?;
    let call = aws_sdk_bedrockruntime::Client::from_conf(config.build()).converse_stream().model_id(&model.model);
    let call = call.set_system(Some(system)).set_messages(Some(messages)).set_tool_config(tools);
    let call = call.set_additional_model_request_fields(model.extra.clone().map(|extra| document(&extra.into())));
    let limits = InferenceConfiguration::builder().max_tokens(prompt.max_tokens as i32).build();
    let mut events = call.inference_config(limits).send().await.map_err(failure)?.stream;

    let (mut ending, mut calls, mut has_stopped) = (Ending::default(), BTreeMap::<i32, Call>::new(), false);
    while let Some(event) = events.recv().await.map_err(failure)? {
        match event {
            ConverseStreamOutput::ContentBlockStart(event) => {
                if let Some(ContentBlockStart::ToolUse(start)) = event.start {
                    calls.insert(event.content_block_index, Call { name: start.name, arguments: String::new() });
                }
            }
            ConverseStreamOutput::ContentBlockDelta(event) => {
                match (event.delta, calls.get_mut(&event.content_block_index)) {
                    (Some(ContentBlockDelta::Text(text)), _) => listener(Piece::Text(&text)),
                    (Some(ContentBlockDelta::ToolUse(delta)), Some(call)) => {
                        listener(Piece::Unseen(delta.input.len()));
                        call.arguments += &delta.input;
                    }
                    (Some(ContentBlockDelta::ReasoningContent(thought)), _) => {
                        listener(Piece::Unseen(thought.as_text().map_or(0, String::len)))
                    }
                    _ => {}
                }
            }
            ConverseStreamOutput::MessageStop(stop) => {
                (has_stopped, ending.is_cut_short) =
                    (true, matches!(stop.stop_reason, StopReason::MaxTokens | StopReason::ModelContextWindowExceeded));
            }
            ConverseStreamOutput::Metadata(metadata) => {
                ending.tokens = metadata.usage.map(|usage| {
                    let [fresh, cached, cache_written, output] = [
                        Some(usage.input_tokens),
                        usage.cache_read_input_tokens,
                        usage.cache_write_input_tokens,
                        Some(usage.output_tokens),
                    ]
                    .map(|count| count.unwrap_or(0).unsigned_abs().into());
                    // Bedrock's own count of input leaves out what the cache read and wrote.
                    Tokens { input: fresh + cached + cache_written, cached, cache_written, output }
                })
            }
            _ => {}
        }
    }
    let ending = Ending { calls: calls.into_values().collect(), ..ending };
    if has_stopped { Ok(ending) } else { Err(Failure::new(Cause::Busy, "its answer broke off")) }
}

struct Request {
    system: Vec<SystemContentBlock>,
    messages: Vec<Message>,
    tools: Option<ToolConfiguration>,
}

fn request(prompt: &Prompt, model_id: &str) -> Result<Request, BuildError> {
    let mut system = vec![SystemContentBlock::Text(prompt.system.clone())];
    let mut messages = prompt.messages.iter().map(message).collect::<Result<Vec<_>, _>>()?;
    // A model that has no cache refuses the mark, and Nova refuses one beside a tool's result.
    let is_claude = model_id.contains("anthropic.claude") && !model_id.contains("claude-3");
    if !prompt.tools.is_empty() && (is_claude || model_id.contains("amazon.nova")) {
        let mark = CachePointBlock::builder().r#type(CachePointType::Default).build()?;
        system.push(SystemContentBlock::CachePoint(mark.clone()));
        let last = messages.last_mut().filter(|last| is_claude || last.content.iter().all(ContentBlock::is_text));
        last.into_iter().for_each(|last| last.content.push(ContentBlock::CachePoint(mark.clone())));
    }
    let tools = prompt.tools.iter().map(|tool| {
        let specification = ToolSpecification::builder().name(&tool.name).description(&tool.description);
        specification.input_schema(ToolInputSchema::Json(document(&tool.parameters))).build().map(Tool::ToolSpec)
    });
    let tools = Some(tools.collect::<Result<Vec<_>, _>>()?).filter(|tools| !tools.is_empty());
    let tools = tools.map(|tools| ToolConfiguration::builder().set_tools(Some(tools)).build()).transpose()?;
    Ok(Request { system, messages, tools })
}

fn message(message: &model::Message) -> Result<Message, BuildError> {
    let blocks = message.parts.iter().filter_map(|part| {
        Some(match part {
            Part::Text { text } => Ok(ContentBlock::Text(text.clone())),
            Part::Image { attachment, bytes } => ImageBlock::builder()
                .format(attachment.file.content_type.trim_start_matches("image/").into())
                .source(ImageSource::Bytes(bytes.as_ref()?.to_vec().into()))
                .build()
                .map(ContentBlock::Image),
            Part::Call { id, call } => ToolUseBlock::builder()
                .tool_use_id(id)
                .name(&call.name)
                .input(document(&call.input()))
                .build()
                .map(ContentBlock::ToolUse),
            Part::Result { id, text } => ToolResultBlock::builder()
                .tool_use_id(id)
                .content(ToolResultContentBlock::Text(text.clone()))
                .build()
                .map(ContentBlock::ToolResult),
        })
    });
    let role = if message.from_model { ConversationRole::Assistant } else { ConversationRole::User };
    Message::builder().role(role).set_content(Some(blocks.collect::<Result<_, _>>()?)).build()
}

fn document(value: &Value) -> Document {
    match value {
        Value::Null => Document::Null,
        Value::Bool(flag) => Document::Bool(*flag),
        Value::String(text) => Document::String(text.clone()),
        Value::Number(number) => Document::Number(match (number.as_u64(), number.as_i64()) {
            (Some(positive), _) => Number::PosInt(positive),
            (_, Some(negative)) => Number::NegInt(negative),
            _ => Number::Float(number.as_f64().unwrap_or_default()),
        }),
        Value::Array(items) => Document::Array(items.iter().map(document).collect()),
        Value::Object(entries) => {
            Document::Object(entries.iter().map(|(key, value)| (key.clone(), document(value))).collect())
        }
    }
}

fn failure<E: ProvideErrorMetadata + std::error::Error + 'static, R: std::fmt::Debug>(
    error: SdkError<E, R>,
) -> Failure {
    let Some(refusal) = error.as_service_error() else {
        let cause = std::error::Error::source(&error)
            .map_or_else(|| error.to_string(), |source| DisplayErrorContext(source).to_string());
        return Failure::new(Cause::Busy, format_args!("it could not be reached: {cause}"));
    };
    let message = refusal.message().map_or_else(|| refusal.to_string(), str::to_owned);
    if let Some((_, cause, advice)) = REFUSALS.iter().find(|(words, ..)| message.to_lowercase().contains(words)) {
        return Failure::new(*cause, format_args!("{advice}. Bedrock said: {message}"));
    }
    // An error within the stream has no code, but its name starts its text.
    let cause = match refusal.code().unwrap_or(refusal.to_string().split(':').next().unwrap_or_default()) {
        "AccessDeniedException" | "ResourceNotFoundException" | "UnrecognizedClientException" => Cause::Unconfigured,
        "ServiceQuotaExceededException" => Cause::Exhausted,
        "ValidationException" => Cause::Rejected,
        _ => Cause::Busy,
    };
    Failure::new(cause, message)
}
