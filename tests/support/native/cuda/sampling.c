/* CUPTI's PC sampling: 90 samples at 0x20 and 10 at 0x10, handed over in two fetches. */

static const char *const REASONS[] = {
    "smsp__pcsamp_sample_count", "smsp__pcsamp_warps_issue_stalled_long_scoreboard",
    "smsp__pcsamp_warps_issue_stalled_long_scoreboard_not_issued",
};
#define SAMPLING(step, type) CUptiResult cuptiPCSampling##step(CUpti_PCSampling##type##Params *p)
#define CHECK(type, state) \
    if (p->size != CUpti_PCSampling##type##ParamsSize || p->ctx != current_context() || sampling != state) \
        return CUPTI_ERROR_INVALID_PARAMETER

/* CUpti_PCSamplingPCData got its correlationId in 12.4. */
#define ROW_SIZE (VERSION < 22 ? offsetof(CUpti_PCSamplingPCData, correlationId) : sizeof(CUpti_PCSamplingPCData))

enum { OFF, ENABLED, CONFIGURED, STARTED, STOPPED };
static int sampling, fetches;

/* Periods are powers of two. Below these two, samples are dropped, or the hardware's buffer fills. */
atomic_int sampling_refusal, period, period_without_drops, period_without_overflow;
char *sampled_name;

SAMPLING(Enable, Enable) { CHECK(Enable, OFF); return sampling = !sampling_refusal, sampling_refusal; }
SAMPLING(Start, Start) { CHECK(Start, CONFIGURED); return sampling = STARTED, 0; }
SAMPLING(Stop, Stop) { CHECK(Stop, STARTED); return sampling = STOPPED, fetches = 0; }
SAMPLING(Disable, Disable) { return sampling = OFF, 0; }
SAMPLING(GetNumStallReasons, GetNumStallReasons) { CHECK(GetNumStallReasons, ENABLED); return *p->numStallReasons = 3, 0; }

SAMPLING(GetStallReasons, GetStallReasons) {
    CHECK(GetStallReasons, ENABLED);
    for (size_t i = 0; i < p->numStallReasons; i++) p->stallReasonIndex[i] = 10 + i, strcpy(p->stallReasons[i], REASONS[i]);
    return 0;
}

SAMPLING(SetConfigurationAttribute, ConfigurationInfo) {
    CHECK(ConfigurationInfo, ENABLED);
    for (size_t i = 0; i < p->numAttributes; i++)
        if (p->pPCSamplingConfigurationInfo[i].attributeType == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD)
            period = p->pPCSamplingConfigurationInfo[i].attributeData.samplingPeriodData.samplingPeriod;
    return sampling = CONFIGURED, 0;
}

/* functionName is shared by all of a function's records, and is the client's to free. */
static void put_row(CUpti_PCSamplingData *data, uint64_t offset, uint32_t samples) {
    CUpti_PCSamplingPCData *row = (void *)((char *)data->pPcData + ROW_SIZE * data->totalNumPcs++);
    if (!sampled_name) sampled_name = strdup("_Z5scalePfi");
    row->pcOffset = offset, row->functionName = sampled_name, row->stallReasonCount = 3;
    for (int i = 0; i < 3; i++) row->stallReason[i] = (CUpti_PCSamplingStallReason){10 + i, samples};
}

/* hardwareBufferFull comes with CUPTI_ERROR_OUT_OF_MEMORY, and with no rows. */
SAMPLING(GetData, GetData) {
    CHECK(GetData, STOPPED);
    CUpti_PCSamplingData *data = p->pcSamplingData;
    data->totalNumPcs = 0;
    if ((data->hardwareBufferFull = period < period_without_overflow)) return CUPTI_ERROR_OUT_OF_MEMORY;
    if (fetches == 2) return 0;
    data->remainingNumPcs = !fetches++;
    data->droppedSamples = data->remainingNumPcs && period < period_without_drops ? 25 : 0;
    if (data->remainingNumPcs) put_row(data, 0x10, 10);
    put_row(data, 0x20, 45);
    return 0;
}
