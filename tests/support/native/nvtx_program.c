/* NVTX from C, through NVIDIA's header. It is built as a library, and as a program. */
#include <nvtx3/nvToolsExtPayload.h>
#include <stddef.h>
#include <string.h>

void marks(void) {
    nvtxDomainHandle_t io = nvtxDomainCreateW(L"io");
    nvtxEventAttributes_t mark = {.version = NVTX_VERSION, .size = sizeof mark, .category = 3};
    nvtxDomainNameCategoryA(io, 3, "disk");
    nvtxMarkA("plain");
    nvtxMarkW(L"a\u00e4\u20ac\U0001F600");
    mark.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    mark.message.registered = nvtxDomainRegisterStringA(io, "read");
    mark.colorType = NVTX_COLOR_ARGB, mark.color = 0xFF00FF00;
    mark.payloadType = NVTX_PAYLOAD_TYPE_INT32, mark.payload.iValue = -5;
    nvtxDomainMarkEx(io, &mark);
    mark.payloadType = NVTX_PAYLOAD_TYPE_FLOAT, mark.payload.fValue = 0.5f;
    nvtxMarkEx(&mark);
    nvtxDomainDestroy(io);
}

void push(const char *text) {
    char temporary[64];
    nvtxRangePushA(strcpy(temporary, text));
    memset(temporary, 0, sizeof temporary);
}

/* A message in the payload, a schema with only a name, and no schema. */
void payloads(void) {
    struct step { uint64_t number; const char *message; } step = {7, "from a payload"};
    nvtxPayloadSchemaEntry_t entries[] = {
        {.type = NVTX_PAYLOAD_ENTRY_TYPE_UINT64, .name = "number"},
        {.flags = NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE, .type = NVTX_PAYLOAD_ENTRY_TYPE_CSTRING,
         .offset = offsetof(struct step, message)},
    };
    nvtxPayloadSchemaAttr_t schema = {
        .fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NAME | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
                     NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES,
        .name = "step", .entries = entries, .numEntries = 2,
    };
    nvtxPayloadData_t with_message = {nvtxPayloadSchemaRegister(NULL, &schema), sizeof step, &step};
    schema.numEntries = 1;
    nvtxPayloadData_t named = {nvtxPayloadSchemaRegister(NULL, &schema), sizeof step, &step};
    nvtxPayloadData_t raw = {NVTX_TYPE_PAYLOAD_SCHEMA_RAW, 4, "abc"};
    nvtxRangePushA("outer");
    nvtxRangePushPayload(NULL, &with_message, 1);
    nvtxRangeId_t id = nvtxRangeStartPayload(NULL, &named, 1);
    nvtxRangePopPayload(NULL, &raw, 1);
    nvtxRangePushPayload(NULL, &raw, 1);
    nvtxRangePop();
    nvtxRangeEndPayload(NULL, id, &raw, 1);
    nvtxMarkPayload(NULL, &with_message, 1);
    nvtxRangePop();
}

void name_thread(uint32_t thread, int wide) {
    wide ? nvtxNameOsThreadW(thread, L"l\u00e4dt") : nvtxNameOsThreadA(thread, "loader");
}

void pop(void) { nvtxRangePop(); }
uint64_t start(const char *text) { return nvtxRangeStartA(text); }
void end(uint64_t id) { nvtxRangeEnd(id); }

int main(void) { return marks(), push("x"), pop(), end(start("y")), 0; }
