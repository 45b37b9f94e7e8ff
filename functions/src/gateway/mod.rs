//! Managed models. Their keys stay here, and so does the count of what they cost.

mod bedrock;
mod learned;
mod meter;
mod routing;
mod statement;

use std::collections::VecDeque;
use std::time::Duration;

use aws_config::SdkConfig;
use chatticus_models::{Cause, Failure, Listener, Server};
pub use chatticus_models::{Ending, Piece, Watchdog};
use chatticus_protocol::model::{MAX_OUTPUT_TOKENS, ModelEvent, Part, Prompt};
use chatticus_protocol::settings::{Model, Provider, Usd};
use chatticus_protocol::text::Text;
use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use imagesize::ImageType;
pub use learned::report;
pub use routing::Routed;

use self::meter::Reservation;
use crate::jobs::Holder;
use crate::refusal::Refusal;
use crate::{log_failure, now_ms};

const NO_MODEL: &str = "No model is configured. Add one under `models` in the environment file (docs/models.md), and \
                        then run `chatticusctl deploy`, or start `chatticusctl dev` again.";
/// Bedrock's limits, which are the lowest.
const MAX_IMAGE_PIXELS: usize = 8000;
const MAX_IMAGE_BYTES: u64 = 3_750_000;
/// Each is in memory several times over while it is encoded.
const MAX_IMAGES: usize = 5;
/// Lambda does not report that a worker has hung up, so a call checks this often that its job is still there.
const JOB_CHECK_INTERVAL: Duration = Duration::from_secs(10);
const TIMEOUT_HINT: &str = ". If the model is only slow, raise its `timeout_seconds`.";

/// One call, with no metering and no timeout. `doctor` makes one too.
pub async fn call(
    model: &Model,
    key: Option<String>,
    aws: impl Future<Output = &SdkConfig>,
    prompt: &Prompt,
    listener: Listener<'_>,
) -> Result<Ending, Failure> {
    if let (Some(name), None) = (model.secret_name(), &key) {
        return Err(Failure::new(
            Cause::Unconfigured,
            format_args!("it has no key: run `chatticusctl secret set {name} --env NAME`"),
        ));
    }
    match model.provider {
        Provider::Bedrock => bedrock::answer(aws.await, model, prompt, listener).await,
        provider => {
            Server {
                provider,
                model: model.model.clone(),
                base_url: model.base_url.clone(),
                key,
                extra: model.extra.clone(),
            }
            .answer(prompt, listener)
            .await
        }
    }
}

/// Models that run out of money together. On Bedrock, each model has its own quota and its own Marketplace agreement.
fn account(model: &Model) -> String {
    match model.provider {
        Provider::Bedrock => format!("bedrock {}", model.model),
        provider => format!("{provider} {:?} {:?}", model.base_url, model.secret_name()),
    }
}

impl Holder {
    /// Settles the reservation, however the call ends.
    async fn metered(
        &self,
        model: &Model,
        reservation: Reservation,
        prompt: &Prompt,
        time_left: Duration,
        on_text: &mut (dyn FnMut(&str) + Send),
    ) -> (Result<Ending, Failure>, Usd) {
        let (platform, mut said) = (&self.me.plane.platform, 0);
        let watchdog = Watchdog::start(model.timeout() / self.me.plane.speed, time_left);
        let mut counting = |piece: Piece<'_>| {
            watchdog.record_output(&piece);
            match piece {
                Piece::Text(text) => {
                    said += text.len();
                    on_text(text);
                }
                Piece::Unseen(bytes) => said += bytes,
            }
        };
        let answer = async {
            let key = match model.secret_name() {
                Some(name) => platform.secret(&name).await.map_err(|error| {
                    eprintln!("ERROR {error:#}");
                    Failure::new(Cause::Busy, "its key could not be read")
                })?,
                None => None,
            };
            call(model, key, platform.aws(), prompt, &mut counting).await
        };
        let outcome = tokio::select! {
            outcome = watchdog.run_call(answer) => outcome,
            () = self.wait_until_job_is_lost() => Err(Failure::new(Cause::TimedOut, "its job has ended")),
        };
        // A provider bills for a call that it has begun to answer, or that we gave up on.
        let is_billed = said > 0 || outcome.as_ref().err().is_none_or(|failure| failure.cause == Cause::TimedOut);
        let reported = outcome.as_ref().ok().and_then(|ending| ending.tokens);
        let called: usize = outcome.iter().flat_map(|ending| &ending.calls).map(|call| call.arguments.len()).sum();
        let tokens = reported
            .unwrap_or_else(|| if is_billed { meter::estimate(prompt, said.max(called)) } else { Default::default() });
        let usd = model.price(tokens);
        log_failure("meter a call", self.me.settle(&reservation, tokens, usd, is_billed && reported.is_none()).await);
        (outcome, usd)
    }

    async fn wait_until_job_is_lost(&self) {
        loop {
            tokio::time::sleep(JOB_CHECK_INTERVAL).await;
            if self.current().await.is_err_and(|error| error.is::<Refusal>()) {
                return;
            }
        }
    }

    /// The step began at the job's last claim or commit, so repeating the request gains no time.
    fn get_time_left(&self) -> Duration {
        let elapsed_ms = (now_ms() - self.job.moved_at).max(0).unsigned_abs();
        Duration::from_millis(self.job.progress.model_attempts.time_left_ms().saturating_sub(elapsed_ms))
    }

    /// The first reservation is made before the reply begins, so that a spent allowance is an HTTP status.
    pub async fn answer(self, mut prompt: Prompt) -> anyhow::Result<UnboundedReceiver<ModelEvent>> {
        prompt.max_tokens = prompt.max_tokens.clamp(1, MAX_OUTPUT_TOKENS);
        let (models, why) = self.route().await?;
        let first = models.front().ok_or_else(|| Refusal::conflict("no_model", NO_MODEL))?;
        let reservation = self.me.reserve(first, &prompt, &why).await?;
        let (events, received) = unbounded();
        // On a task of its own, so that a worker which hangs up does not keep the call from being settled.
        tokio::spawn(async move {
            let ending = self.try_in_turn(models, reservation, prompt, &events).await;
            let _ = events.unbounded_send(ending);
        });
        Ok(received)
    }

    async fn try_in_turn(
        &self,
        mut models: VecDeque<Model>,
        first: Reservation,
        prompt: Prompt,
        events: &UnboundedSender<ModelEvent>,
    ) -> ModelEvent {
        let mut hint = "";
        let (mut reserved, mut reasons, mut may_pass, mut why) = (Some(first), Vec::new(), false, "");
        while let Some(model) = models.pop_front().filter(|_| !events.is_closed() && !self.get_time_left().is_zero()) {
            let reservation = match reserved.take() {
                Some(first) => first,
                None => match self.me.reserve(&model, &prompt, why).await {
                    Ok(reservation) => reservation,
                    Err(error) => {
                        return ModelEvent::Failed { reason: Refusal::from(error).to_string(), may_pass: true };
                    }
                },
            };
            let (mut prompt, mut has_spoken) = (self.with_images(&prompt, &model).await, false);
            if self.job.is_probe() {
                prompt.max_tokens = prompt.max_tokens.saturating_add(model.thinking_budget());
            }
            let mut pass_on = |text: &str| {
                has_spoken |= !text.trim().is_empty();
                let _ = events.unbounded_send(ModelEvent::Text { text: text.to_owned() });
            };
            let (outcome, usd) = self.metered(&model, reservation, &prompt, self.get_time_left(), &mut pass_on).await;
            let outcome = outcome.and_then(|ending| {
                // A model that thinks first can spend all of a probe's few tokens on that.
                let is_answer = has_spoken || !ending.calls.is_empty() || (ending.is_cut_short && self.job.is_probe());
                if is_answer { Ok(ending) } else { Err(Failure::new(Cause::Rejected, "its answer was empty")) }
            });
            let recorded = self.record_call(&model, usd, outcome.as_ref().err()).await;
            let is_job_lost = recorded.as_ref().is_err_and(|error| error.is::<Refusal>());
            log_failure("record a call", recorded);
            let failure = match outcome {
                Ok(Ending { calls, is_cut_short, .. }) => return ModelEvent::Done { calls, is_cut_short },
                Err(failure) => failure,
            };
            reasons.push(format!("{}: {}", model.name, failure.detail));
            may_pass |= failure.cause.is_retryable();
            if failure.cause == Cause::TimedOut {
                hint = TIMEOUT_HINT;
            }
            // Another model cannot go on from the middle of a sentence. The worker starts the answer again.
            if has_spoken || is_job_lost {
                break;
            }
            why = routing::fall_back(&mut models, &model, failure.cause);
            models.make_contiguous().sort_by_key(|model| self.job.progress.model_attempts.is_demoted(&model.name));
        }
        if let Some(unused) = reserved {
            log_failure("meter a call", self.me.settle(&unused, Default::default(), Usd::ZERO, false).await);
        }
        if reasons.is_empty() {
            reasons.push("The turn's time for failed answers is used up".to_owned());
            hint = TIMEOUT_HINT;
        }
        ModelEvent::Failed { reason: format!("No model answered. {}{hint}", reasons.join("; ")), may_pass }
    }

    /// An image that cannot be had is left out. The text beside it still names it.
    async fn with_images(&self, prompt: &Prompt, model: &Model) -> Prompt {
        let mut prompt = prompt.clone();
        let parts = prompt.messages.iter_mut().flat_map(|message| &mut message.parts).rev();
        let images = parts.filter(|part| model.images && matches!(part, Part::Image { .. })).take(MAX_IMAGES);
        for image in Vec::from_iter(images) {
            if let Part::Image { attachment, bytes } = image
                && attachment.file.size <= MAX_IMAGE_BYTES
                && self.me.check_uploaded(attachment).await.is_ok()
                && let Ok(picture) = self.me.plane.files.read(&self.me.attachment(&attachment.id)).await
                && let Some(content_type) = acceptable_type(&picture).and_then(Text::clipped)
            {
                (attachment.file.content_type, *bytes) = (content_type, Some(picture.into()));
            }
        }
        prompt
    }
}

/// By its bytes. One picture that is misnamed or too tall would make a provider refuse the whole call.
fn acceptable_type(picture: &[u8]) -> Option<&'static str> {
    imagesize::blob_size(picture).ok().filter(|size| size.width.max(size.height) <= MAX_IMAGE_PIXELS)?;
    match imagesize::image_type(picture).ok()? {
        ImageType::Png => Some("image/png"),
        ImageType::Jpeg => Some("image/jpeg"),
        ImageType::Gif => Some("image/gif"),
        ImageType::Webp => Some("image/webp"),
        _ => None,
    }
}
